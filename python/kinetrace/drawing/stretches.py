"""Footage as the short clips that a model is given, and the moments in it that are worth seeing."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_threads
from kinetrace.measures.base import WorkingSettings, thin_out, working_shape
from kinetrace.video import Clip, Color, VideoLike, iter_timed_frames, resize
from kinetrace.video.clip import TimedFrame, as_clip, checked_fps, frames_of, rate_of, refusal

WHOLE = 10.0  # seconds: footage no longer than this is one clip
STRETCH = 4.0
_FEWEST = 10  # frames in a stretch, however slow the video
_MOST_BYTES = 1 << 28
_CHANGE = 20  # grey levels from one frame to the next
_FAINT = 0.05  # of a busy frame's changed pixels


@dataclass(frozen=True)
class Footage:
    """A video at a model's working size and rate."""

    video: VideoLike
    fps: float | None
    threads: int
    working: WorkingSettings

    def __post_init__(self) -> None:
        checked_fps(self.fps)
        check_threads(self.threads)

    def frames(
        self, color: Color = "gray", between: tuple[float, float] | None = None
    ) -> Iterator[TimedFrame]:
        """All of them, or those `between` the times of two of them, inclusive."""
        video, offset, fps = self.video, 0.0, rate_of(self.video, self.fps)
        if between is not None:
            if (frames := frames_of(video)) is not None:
                first, last = (round(time * fps) for time in between)
                video, offset = frames[first : last + 1], between[0]
            else:
                video = Clip(as_clip(video).path, between[0], math.nextafter(between[1], math.inf))
        timed = iter_timed_frames(video, color=color, fps=fps, threads=self.threads)
        for time, frame in thin_out(timed, self.working.fps):
            yield offset + time, resize(frame, working_shape(frame.shape[:2], self.working.size))

    def stretches(self) -> Iterator[list[TimedFrame]]:
        """All of it, a clip at a time. Each clip starts with the last frame of the one before."""
        held: list[TimedFrame] = []
        for time, frame in self.frames():
            held.append((time, frame))
            long = time - held[0][0] > WHOLE or len(held) * frame.size > _MOST_BYTES
            if long and len(held) > 2 * _FEWEST:
                cut = bisect_left(held, held[0][0] + STRETCH, key=lambda pair: pair[0])
                cut = min(max(cut, _FEWEST), len(held) - _FEWEST)
                yield held[: cut + 1]
                del held[:cut]
        self._check_length(len(held))
        yield held

    def moments(
        self, count: int, reached: Callable[[float], object]
    ) -> Iterator[tuple[list[TimedFrame], list[int]]]:
        """Up to `count` frames in which something moves: clips, and which frames of each."""
        times, changes, size = array("d"), array("q"), 0
        for (before, earlier), (time, frame) in pairwise(self.frames()):
            times.extend([time] if times else [before, time])
            difference = np.maximum(frame, earlier) - np.minimum(frame, earlier)
            changes.append(int(np.count_nonzero(difference > _CHANGE)))
            size = frame.size
            reached(time)
        self._check_length(len(times))
        chosen = [index + 1 for index in choose_moments(np.array(changes), count)]
        if times[-1] - times[0] <= WHOLE and len(times) * size <= _MOST_BYTES:
            yield list(self.frames()), chosen
            return
        for index in chosen:
            first, last = _around(times, index, max(_MOST_BYTES // size, _FEWEST) // 2)
            clip = list(self.frames(between=(times[first], times[last])))
            yield clip, [_nearest((time for time, _ in clip), times[index])]

    def _check_length(self, count: int) -> None:
        if count < 2:
            rate = f" at {self.working.fps:g} frames a second" if self.working.fps else ""
            raise refusal(self.video, f"has only one frame{rate}, and motion needs at least two")


def choose_moments(changes: NDArray[np.int64], count: int) -> list[int]:
    """Shares the frames that move into `count` runs, and takes a busy one from the middle of each.

    The very busiest are passed over, as they may be a cut or a light switched on. Still frames
    make up the number if too few move.
    """
    busy = np.sort(changes)[-1 - min(len(changes) // 10, 25)]
    moving = np.flatnonzero(changes > _FAINT * busy)
    if len(moving) < count:
        still, missing = np.flatnonzero(changes <= _FAINT * busy), count - len(moving)
        runs = np.array_split(still, missing)
        moving = np.sort([*moving, *(run[len(run) // 2] for run in runs if len(run))])
    chosen = []
    for run in np.array_split(moving, min(count, len(moving))):
        middle = run[len(run) // 4 : len(run) - len(run) // 4]
        chosen.append(int(middle[np.argsort(changes[middle], kind="stable")[len(middle) * 4 // 5]]))
    return chosen


def _around(times: Sequence[float], index: int, reach: int) -> tuple[int, int]:
    first = min(bisect_left(times, times[index] - STRETCH / 2), index - _FEWEST // 2)
    last = max(bisect_left(times, times[index] + STRETCH / 2), index + _FEWEST // 2)
    return max(first, index - reach, 0), min(last, index + reach, len(times) - 1)


def _nearest(times: Iterable[float], time: float) -> int:
    return int(np.abs(np.fromiter(times, float) - time).argmin())
