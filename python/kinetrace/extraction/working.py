"""Bringing any video to the size and frame rate that a model works at."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_integer, check_number
from kinetrace.extraction.extractor import Extractor
from kinetrace.video import VideoLike, iter_timed_frames, resize
from kinetrace.video.clip import TimedFrame, refusal
from kinetrace.video.length import within_limit

DEFAULT_SIZE = 240
DEFAULT_RATE = 25.0
MAX_WORKING_BYTES = 1 << 30

_ADVICE = "use scan for long video, give a start and an end for each action, or set a lower size"
_MAX_ASPECT = 4
# A frame is kept once this share of a working interval has passed, so 30 fps passes whole at 25.
_EARLIEST = 0.76
# A picture jumps if this share of its pixels changes by so many grey levels. A repeat has under
# this much of the usual jump.
_JUMP, _CHANGE, _REPEAT = 0.002, 15, 0.05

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
        """All the working frames but a slow camera's repeats, and their times."""
        frames, times = stack_working(video, self.frames(video), self.fps)
        kept = new_pictures(frames)
        return (frames, times) if kept.all() else (frames[kept], times[kept])


def new_pictures(frames: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Every frame, unless the picture changes only in single frames with none between them, as a
    slow camera's does when it is stored at a higher rate. Then the first, and those that change."""
    pairs = ((np.maximum(a, b) - np.minimum(a, b)) > _CHANGE for a, b in pairwise(frames))
    shares = np.array([np.count_nonzero(changed) for changed in pairs]) / frames[0].size
    jumps = shares > _JUMP
    if jumps.sum() >= 2 and 4 * (jumps[1:] & jumps[:-1]).sum() < jumps.sum():
        new = jumps | (shares > _REPEAT * np.median(shares[jumps]))
        if not new.all() and np.median(shares[~new]) < _JUMP / 10:
            return np.append(True, new)
    return np.ones(len(frames), np.bool_)


def stack_working(
    video: VideoLike, timed: Iterable[TimedFrame], fps: float | None
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """The frames of `video`, thinned to `fps`, as one new array, and their times."""
    limited = within_limit(
        video,
        timed,
        lambda item: item[1].size,
        _ADVICE,
        most_bytes=MAX_WORKING_BYTES,
        gap=_gap(fps),
    )
    frames, times = np.empty(0, np.uint8), []
    for count, (time, frame) in enumerate(limited):
        if count == len(frames):
            # In place: a large block is remapped, not copied. No view of it is alive.
            frames.resize((count + count // 8 + 16, *frame.shape), refcheck=False)
        frames[count] = frame
        times.append(time)
    frames.resize((len(times), *frames.shape[1:]), refcheck=False)
    return frames, np.array(times)


def working_shape(shape: tuple[int, ...], size: int | None) -> tuple[int, int]:
    height, width = shape
    if size is None:
        return height, width
    scale = min(size / min(shape), _MAX_ASPECT * size / max(shape))
    return max(1, round(height * scale)), max(1, round(width * scale))


def thin_out(
    frames: Iterable[tuple[float, Item]], fps: float | None
) -> Iterator[tuple[float, Item]]:
    gap, kept = _gap(fps), -math.inf
    for time, frame in frames:
        if time - kept >= gap:
            kept = time
            yield time, frame


def _gap(fps: float | None) -> float:
    return _EARLIEST / fps if fps else 0
