"""The ways to name a video, and the checks on the arguments that go with one."""

import math
import os
from dataclasses import dataclass, field, replace
from numbers import Real
from operator import index
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import DtypeError, InputError, KinetraceError, VideoError, input_path
from kinetrace.video.limits import FRAME_LIMIT, frame_fits
from kinetrace.video.tensors import Tensor, as_array

DEFAULT_FPS = 25.0


@dataclass(frozen=True)
class Clip:
    """The frames of a file with `start <= time < end`, in seconds from its first frame.

    `fps` is the rate of a folder of images. A video file has its own times, and ignores it.
    """

    path: Path
    start: float | None = None
    end: float | None = None
    fps: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", input_path(self.path))
        for name, value in (("start", self.start), ("end", self.end)):
            if value is not None and not (isinstance(value, Real) and 0 <= value < math.inf):
                raise InputError(f"{self.path}: {name} must be seconds, 0 or more, got {value!r}")
        if self.end is not None and self.end <= (self.start or 0):
            raise InputError(f"{self}: end must come after start")
        checked_fps(self.fps)

    def __str__(self) -> str:
        if self.end is not None:
            return f"{self.path} ({self.start or 0:.10g}-{self.end:.10g} s)"
        return f"{self.path} (from {self.start:.10g} s)" if self.start else str(self.path)


Pixels: TypeAlias = NDArray[np.uint8]
TimedFrame: TypeAlias = tuple[float, Pixels]
Size: TypeAlias = tuple[int, int]
Color: TypeAlias = Literal["gray", "rgb"]
FileLike: TypeAlias = str | os.PathLike[str] | Clip


@dataclass(frozen=True, eq=False)
class ArrayClip:
    """A uint8 array or tensor, (T, H, W) or (T, H, W, 3), at `fps` frames a second."""

    frames: Pixels | Tensor = field(repr=False)
    fps: float

    def __post_init__(self) -> None:
        if not isinstance(frames := as_array(self.frames), np.ndarray):
            raise DtypeError(f"frames must be a uint8 array, got {type(frames).__name__}")
        object.__setattr__(self, "frames", frames)
        checked_fps(self.fps)


VideoLike: TypeAlias = FileLike | Pixels | Tensor | ArrayClip


def frames_of(video: VideoLike) -> Pixels | None:
    """The frames of a video that is in memory. None for one on disk."""
    frames = as_array(video.frames if isinstance(video, ArrayClip) else video)
    return frames if isinstance(frames, np.ndarray) else None


def rate_of(video: object, fps: float | None = None) -> float:
    """The rate of an array or a folder of images: its own, or else `fps`, or else the default."""
    given = checked_fps(fps)
    return checked_fps(video.fps or given) if isinstance(video, Clip | ArrayClip) else given


def with_rate(video: VideoLike, fps: float | None) -> VideoLike:
    """The video in a form that carries `fps`, unless it has a rate of its own."""
    if fps is None:
        return video
    if (frames := frames_of(video)) is not None:
        return ArrayClip(frames, rate_of(video, fps))
    return replace(as_clip(video), fps=rate_of(video, fps))


def as_clip(video: VideoLike, start: float | None = None, end: float | None = None) -> Clip:
    if isinstance(video, str | os.PathLike):
        return Clip(input_path(video), start, end)
    if not isinstance(video, Clip):
        raise DtypeError(f"expected a video's path or a uint8 array, got {type(video).__name__}")
    if start is None and end is None:
        return video
    if video.start is not None or video.end is not None:
        raise InputError(f"{video}: the clip has a time range, so start and end cannot be given")
    return replace(video, start=start, end=end)


def paths_of(video: VideoLike) -> list[Path]:
    """The file or folder that is read for a video. One in memory has none."""
    return [as_clip(video).path] if frames_of(video) is None else []


def refusal(video: VideoLike, cause: str) -> KinetraceError:
    """The error for an unusable video. `cause` follows its name, as in "has no frames"."""
    if frames_of(video) is not None:
        return InputError(f"the video {cause}")
    return VideoError(f"{video}: {cause}")


def too_few_frames(video: VideoLike, count: int, needed: int) -> KinetraceError:
    frames = "frame" if count == 1 else "frames"
    return refusal(video, f"has only {count} {frames}, and at least {needed} are needed")


def check_color(color: Color) -> None:
    if color not in ("gray", "rgb"):
        raise InputError(f"color must be 'gray' or 'rgb', got {color!r}")


def checked_fps(fps: float | None) -> float:
    if fps is None:
        return DEFAULT_FPS
    if not (isinstance(fps, Real) and 0 < fps < math.inf):
        raise InputError(f"fps must be a positive number, got {fps!r}")
    return float(fps)


def checked_size(size: Size) -> Size:
    try:
        height, width = map(index, size)
    except (TypeError, ValueError):
        raise InputError(f"size must be (height, width) in whole pixels, got {size!r}") from None
    if min(height, width) < 1 or not frame_fits(height, width):
        raise InputError(f"size must be positive and at most {FRAME_LIMIT}, got {size!r}")
    return height, width
