"""The ways to name a video, and the checks on the arguments that go with one."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from operator import index
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import DtypeError, InputError, KinetraceError, VideoError
from kinetrace.video.limits import FRAME_LIMIT, frame_fits
from kinetrace.video.tensors import Tensor, as_array

DEFAULT_FPS = 25.0


@dataclass(frozen=True)
class Clip:
    """The frames of a file with `start <= time < end`, in seconds from its first frame."""

    path: Path
    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))
        for name, value in (("start", self.start), ("end", self.end)):
            if value is not None and not (isinstance(value, Real) and 0 <= value < math.inf):
                raise InputError(f"{self.path}: {name} must be seconds, 0 or more, got {value!r}")
        if self.end is not None and self.end <= (self.start or 0):
            raise InputError(f"{self}: end must come after start")

    def __str__(self) -> str:
        if self.end is not None:
            return f"{self.path} ({self.start or 0:.10g}-{self.end:.10g} s)"
        return f"{self.path} (from {self.start:.10g} s)" if self.start else str(self.path)


Pixels: TypeAlias = NDArray[np.uint8]
TimedFrame: TypeAlias = tuple[float, Pixels]
Size: TypeAlias = tuple[int, int]
Color: TypeAlias = Literal["gray", "rgb"]
FileLike: TypeAlias = str | os.PathLike[str] | Clip
VideoLike: TypeAlias = FileLike | Pixels | Tensor


def as_clip(video: FileLike, start: float | None = None, end: float | None = None) -> Clip:
    if isinstance(video, str | os.PathLike):
        return Clip(Path(video), start, end)
    if not isinstance(video, Clip):
        raise DtypeError(f"expected a video's path or a uint8 array, got {type(video).__name__}")
    if start is None and end is None:
        return video
    if video.start is not None or video.end is not None:
        raise InputError(f"{video}: the clip has a time range, so start and end cannot be given")
    return Clip(video.path, start, end)


def refusal(video: VideoLike, cause: str) -> KinetraceError:
    """The error for an unusable video. `cause` follows its name, as in "has no frames"."""
    if isinstance(as_array(video), np.ndarray):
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
