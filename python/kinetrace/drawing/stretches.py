"""A video as the short clips that a model is given, and the moments in it that are worth seeing."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_threads
from kinetrace.errors import InputError
from kinetrace.hevc.encode import encode_frames
from kinetrace.hevc.settings import EncoderSettings
from kinetrace.lazy import lazy_property
from kinetrace.measures.base import DEFAULT_RATE
from kinetrace.measures.growth import GrowthMeter, Layers
from kinetrace.measures.motion import MotionMeter
from kinetrace.motion import DEFAULT_ALPHA, DEFAULT_THRESHOLD
from kinetrace.motion.movement import changed_share
from kinetrace.results import CodingFeatures
from kinetrace.video import Color, VideoLike
from kinetrace.video.clip import (
    Pixels,
    TimedFrame,
    as_clip,
    as_video,
    frames_of,
    rate_of,
    refusal,
)
from kinetrace.video.frames import DEFAULT_SIZE, working_frames

WHOLE = 10.0  # seconds: footage no longer than this is one clip
STRETCH = 4.0
_FEWEST = 10  # frames in a stretch, however slow the video
_MOST_BYTES = 1 << 28
_CHANGE = 20  # grey levels from one frame to the next
_FAINT = 0.05  # of a busy frame's changed pixels
_ROUNDING = 1e-6  # seconds
_DEFAULTS: dict[str, Any] = {
    "size": DEFAULT_SIZE,
    "fps": DEFAULT_RATE,
    "threshold": DEFAULT_THRESHOLD,
    "alpha": DEFAULT_ALPHA,
    "qp": EncoderSettings.qp,
    "search_range": EncoderSettings.search_range,
}


class Stretch:
    """One clip's grey frames, and what a model's meter and encoder make of them when asked."""

    def __init__(
        self, frames: list[TimedFrame], meter: GrowthMeter, encoder: EncoderSettings, last: int
    ) -> None:
        self.frames, self._meter, self._encoder, self._last = frames, meter, encoder, last

    @lazy_property
    def layers(self) -> Layers:
        meter = self._meter.fresh()
        for time, frame in self.frames:
            meter.push(frame, time)
        return meter.layers()

    def layer_of(self, number: int) -> int:
        """Where a frame is in `layers`. The meter drops a repeat, so that is the picture before."""
        return bisect_right(self.layers.times, self.frames[number][0]) - 1

    @lazy_property
    def coding(self) -> CodingFeatures:
        """The encoder never looks ahead, so it stops at the last frame that is drawn."""
        return encode_frames(iter(self.frames[: self._last + 1]), self._encoder)


class WorkingVideo:
    """A video at the working size and rate of a model that has these `settings`."""

    def __init__(
        self,
        video: VideoLike,
        settings: Mapping[str, object] | None = None,
        fps: float | None = None,
        threads: int = 1,
        vectors: bool = True,
    ) -> None:
        given: dict[str, Any] = {**_DEFAULTS, **(settings or {})}
        if unknown := given.keys() - _DEFAULTS:
            raise InputError(
                f"there is no setting {min(unknown)!r}; the settings are {', '.join(_DEFAULTS)}"
            )
        self.encoder = EncoderSettings(given.pop("qp"), given.pop("search_range"))
        self.meter = (MotionMeter if vectors else GrowthMeter)(**given)
        self._fps, self._threads = rate_of(video, fps), check_threads(threads)
        self._video = as_video(video)

    def frames(
        self, color: Color = "gray", between: tuple[float, float] | None = None
    ) -> Iterator[TimedFrame]:
        """All of them, or those `between` the times of two of them, inclusive."""
        return self._decode(color, between, self.meter.rate)

    def colors(self, times: Sequence[float]) -> Iterator[Pixels]:
        """The RGB frames at these rising times, from one pass."""
        decoded = self._decode("rgb", (times[0], times[-1]), rate=None)
        for wanted in times:
            yield next(frame for time, frame in decoded if time > wanted - _ROUNDING)

    def stretches(self) -> Iterator[Stretch]:
        """All of it, a clip at a time. Each clip starts with the last frame of the one before."""
        held: list[TimedFrame] = []
        for timed in self.frames():
            held.append(timed)
            if _is_long(held) and len(held) > 2 * _FEWEST:
                cut = bisect_left(held, held[0][0] + STRETCH, key=lambda pair: pair[0])
                cut = min(max(cut, _FEWEST), len(held) - _FEWEST)
                yield Stretch(held[: cut + 1], self.meter, self.encoder, cut)
                del held[:cut]
        self._check_length(len(held))
        yield Stretch(held, self.meter, self.encoder, len(held) - 1)

    def moments(
        self, count: int, reached: Callable[[float], object]
    ) -> Iterator[tuple[Stretch, list[int]]]:
        """Up to `count` frames in which something moves: clips, and which frames of each."""
        times, changes = array("d"), array("d")
        held: list[TimedFrame] = []  # every frame while they make one clip, and then the last
        for time, frame in self.frames():
            if held:
                changes.append(changed_share(held[-1][1], frame, _CHANGE))
            times.append(time)
            held.append((time, frame))
            if len(held) < len(times) or _is_long(held):
                del held[:-1]
            reached(time)
        self._check_length(len(times))
        chosen = [index + 1 for index in choose_moments(np.array(changes), count)]
        if len(held) == len(times):
            yield Stretch(held, self.meter, self.encoder, chosen[-1]), chosen
            return
        for index in chosen:
            first, last = _around(times, index, max(_MOST_BYTES // frame.size, _FEWEST) // 2)
            clip = list(self.frames(between=(times[first], times[last])))
            number = int(np.argmin([abs(time - times[index]) for time, _ in clip]))
            yield Stretch(clip, self.meter, self.encoder, number), [number]

    def _decode(
        self, color: Color, between: tuple[float, float] | None, rate: float | None
    ) -> Iterator[TimedFrame]:
        video, offset, fps = self._video, 0.0, self._fps
        if between is not None:
            if (frames := frames_of(video)) is not None:
                first, last = (round(time * fps) for time in between)
                video, offset = frames[first : last + 1], between[0]
            else:
                end = math.nextafter(between[1], math.inf)
                video = replace(as_clip(video), start=between[0], end=end)
        for time, frame in working_frames(
            video, shape=self.meter.shape, rate=rate, color=color, fps=fps, threads=self._threads
        ):
            yield offset + time, frame

    def _check_length(self, count: int) -> None:
        if count < 2:
            rate = f" at {self.meter.rate:g} frames a second" if self.meter.rate else ""
            raise refusal(self._video, f"has only one frame{rate}, and motion needs at least two")


def choose_moments(changes: NDArray[np.float64], count: int) -> list[int]:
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


def _is_long(frames: list[TimedFrame]) -> bool:
    """Whether they are too many for one clip."""
    return frames[-1][0] - frames[0][0] > WHOLE or len(frames) * frames[0][1].size > _MOST_BYTES


def _around(times: Sequence[float], index: int, reach: int) -> tuple[int, int]:
    first = min(bisect_left(times, times[index] - STRETCH / 2), index - _FEWEST // 2)
    last = max(bisect_left(times, times[index] + STRETCH / 2), index + _FEWEST // 2)
    return max(first, index - reach, 0), min(last, index + reach, len(times) - 1)
