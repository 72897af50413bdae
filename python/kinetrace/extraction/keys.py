"""Cache keys: a digest of a video's content, the extractor's settings and its version."""

import hashlib
import json
import os
from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np

from kinetrace.measures.base import Extractor
from kinetrace.video import Clip, VideoLike, content_digest
from kinetrace.video.arrays import copy_pixels
from kinetrace.video.clip import Focus, as_video, focus_of, frames_of, rate_of
from kinetrace.video.subject_note import event_of

# Raise this when `video` comes to read any file differently, or to refuse one that it took.
_READER_VERSION = 4


class KeyMaker:
    """Reads each file once, however many stretches of it are asked for. Make one a batch."""

    def __init__(self, extractor: Extractor) -> None:
        settings = {f.name: getattr(extractor, f.name) for f in fields(extractor) if f.compare}
        self._recipe = [_READER_VERSION, extractor.name, extractor.version, settings]
        self._file_digest = cache(content_digest)

    def __call__(self, video: VideoLike) -> str | None:
        """None for what cannot be read as a video, which the extractor will then explain."""
        content: list[object]
        if isinstance(video, str | os.PathLike):
            video = Clip(Path(video))
        video = as_video(video)
        frames = frames_of(video)
        if isinstance(video, Clip) and (
            digest := self._file_digest(Clip(video.path, data=video.data))
        ):
            video = event_of(video)
            content = [digest, float(video.start or 0), video.end and float(video.end)]
            if video.is_folder:
                content.append(rate_of(video))
        elif frames is not None and frames.dtype == np.uint8 and frames.ndim >= 3:
            pixels = hashlib.sha256()
            for frame in frames:
                pixels.update((frame if frame.flags.c_contiguous else copy_pixels(frame)).data)
            content = [pixels.hexdigest(), frames.shape, rate_of(video)]
        else:
            return None
        if (focus := focus_of(video)) != Focus():
            content.append(focus)
        text = json.dumps([self._recipe, content], sort_keys=True, default=repr)
        return hashlib.sha256(text.encode()).hexdigest()
