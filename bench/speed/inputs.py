"""The footage, and how much work a run does on it."""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from kinetrace.video import Color, iter_frames, resize, write_video
from kinetrace.video.clip import Pixels

from ..data import data_files

FPS = 30
SIZES = {"320x240": (240, 320), "720p": (720, 1280), "1080p": (1080, 1920)}
_PHONE = "hevc/iphone_11s.messenger.704x1280.265"
_PHONE_DARK_FRAMES = 30
_SHUFFLE_SEED = 2


@dataclass(frozen=True)
class Plan:
    frames: dict[str, int]
    """Of the footage, by size."""
    repeats: int
    """The least number of rounds."""
    race_seconds: float
    """A race goes on with more rounds for this long."""
    scenes: dict[str, int]
    """Of each kind of known motion, by size."""
    dataset_clips: int
    sweep: range


FULL = Plan(
    frames={"320x240": 240, "720p": 100, "1080p": 60},
    repeats=3,
    race_seconds=4,
    scenes={"320x240": 30, "1080p": 6},
    dataset_clips=600,
    sweep=range(50, 401, 50),
)
QUICK = Plan(
    frames={"320x240": 8, "720p": 3, "1080p": 2},
    repeats=1,
    race_seconds=0,
    scenes={"320x240": 2, "1080p": 1},
    dataset_clips=8,
    sweep=range(8, 17, 8),
)


@dataclass(frozen=True)
class Inputs:
    """A run's footage. Files are written in `scratch` on first use."""

    plan: Plan
    scratch: Path
    _grey: dict[str, Pixels] = field(default_factory=dict)

    def grey(self, size: str) -> Pixels:
        if size not in self._grey:
            self._grey[size] = np.stack(_footage(size, self.plan.frames[size], "gray"))
        return self._grey[size]

    def file(self, size: str) -> Path:
        """The same footage in colour, as H.264."""
        path = self.scratch / f"{size}.mp4"
        if not path.exists():
            write_video(path, _footage(size, self.plan.frames[size], "rgb"), fps=FPS)
        return path


def jhmdb_clips(count: int) -> list[Path]:
    """The first clips of a fixed shuffle."""
    clips = data_files("jhmdb/*/*.mp4")
    return [clips[i] for i in np.random.default_rng(_SHUFFLE_SEED).permutation(len(clips))[:count]]


def phone_frames(count: int, color: Color) -> list[Pixels]:
    """The portrait phone clip, turned on its side."""
    frames = iter_frames(data_files(_PHONE)[0], color=color)
    chosen = islice(frames, _PHONE_DARK_FRAMES, _PHONE_DARK_FRAMES + count)
    return [np.ascontiguousarray(np.rot90(frame)) for frame in chosen]


def _footage(size: str, count: int, color: Color) -> list[Pixels]:
    if size == "320x240":
        classes = (data_files(f"ucf4/{folder.name}/*.mp4") for folder in data_files("ucf4/*/"))
        clips = [files[len(files) // 2] for files in classes]
        share = count // len(clips)
        return [frame for clip in clips for frame in islice(iter_frames(clip, color=color), share)]
    if size == "720p":
        frames = iter_frames(data_files("hevc/KristenAndSara_1280x720_60*")[0], color=color)
        return list(islice(frames, 0, 2 * count, 2))
    return [resize(frame, SIZES[size]) for frame in phone_frames(count, color)]
