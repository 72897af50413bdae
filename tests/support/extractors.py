"""Extractors for tests, in a module that worker processes can import."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinetrace import Clip, VideoError
from kinetrace.extraction import Extractor


@dataclass(frozen=True)
class Logging(Extractor):
    """Gives a file's bytes as its features, and notes each call in a log."""

    name = "logging"
    version = 1
    outputs = ("content",)

    log: str
    gain: int = 1

    def __call__(self, video):
        path = video.path if isinstance(video, Clip) else Path(video)
        with Path(self.log).open("a") as log:
            log.write(f"{path.name}\n")
        if not path.exists():
            raise VideoError(f"{path}: no such file")
        return {"content": self.gain * np.frombuffer(path.read_bytes(), np.uint8)}


class Deadly(Logging):
    """Dies on a file named "always", dies the first time on "once", and lingers over "slow"."""

    def __call__(self, video):
        arrays, calls = super().__call__(video), Path(self.log).read_text().split()
        name = (video.path if isinstance(video, Clip) else Path(video)).name
        if name == "always" or (name == "once" and calls.count(name) == 1):
            os._exit(1)
        time.sleep(1 if name.startswith("slow") else 0.02)
        return arrays
