"""Bringing any video to the size and frame rate that a model works at."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_integer, check_number
from kinetrace.extraction.extractor import Extractor
from kinetrace.video import VideoLike, iter_timed_frames, resize
from kinetrace.video.clip import refusal

DEFAULT_SIZE = 240
DEFAULT_RATE = 25.0
MAX_WORKING_BYTES = 1 << 30

_MAX_ASPECT = 4
# A frame is kept once this share of a working interval has passed, so 30 fps passes whole at 25.
_EARLIEST = 0.76

TimedFrame = tuple[float, NDArray[np.uint8]]
Item = TypeVar("Item")


@dataclass(frozen=True)
class WorkingExtractor(Extractor):
    """An extractor that sees frames with `size` pixels on their short side, at about `fps`.

    None keeps the video's own size or rate. Frames are dropped to lower the rate, and never added.
    """

    size: int | None
    fps: float | None

    def __post_init__(self) -> None:
        if self.size is not None:
            check_integer("size", self.size, 32, 2160)
        if self.fps is not None:
            check_number("fps", self.fps, 0.1, 1000)

    def frames(self, video: VideoLike) -> Iterator[TimedFrame]:
        """The working frames one at a time. There are at least two."""
        count = 0
        for time, frame in thin_out(iter_timed_frames(video), self.fps):
            count += 1
            yield time, resize(frame, working_shape(frame.shape, self.size))
        if count < 2:
            rate = f" at {self.fps:g} frames a second" if self.fps else ""
            raise refusal(video, f"has only one frame{rate}, and motion needs at least two")

    def load(self, video: VideoLike) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
        """All the working frames, and their times."""
        times, frames = [], []
        for time, frame in self.frames(video):
            times.append(time)
            frames.append(frame)
            if len(frames) * frame.size > MAX_WORKING_BYTES:
                raise refusal(
                    video,
                    f"is too long for one clip (over {time - times[0]:.0f} s); "
                    "give a start and an end for each action in it",
                )
        return np.stack(frames), np.array(times)


def working_shape(shape: tuple[int, ...], size: int | None) -> tuple[int, int]:
    height, width = shape
    if size is None:
        return height, width
    scale = min(size / min(shape), _MAX_ASPECT * size / max(shape))
    return max(1, round(height * scale)), max(1, round(width * scale))


def thin_out(
    frames: Iterable[tuple[float, Item]], fps: float | None
) -> Iterator[tuple[float, Item]]:
    gap = _EARLIEST / fps if fps else 0
    kept = -math.inf
    for time, frame in frames:
        if time - kept >= gap:
            kept = time
            yield time, frame
