"""A whole clip as small square frames, for the networks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_integer, check_number
from kinetrace.measures.base import (
    PlainMeter,
    WorkingSettings,
    stack,
)
from kinetrace.measures.masks import into_foreground, map_growth, stack_pictures
from kinetrace.storage import Arrays
from kinetrace.video.clip import Size, TimedFrame

_SIDES = (32, 256)


@dataclass(frozen=True)
class GrowthFramesMeter(WorkingSettings, PlainMeter):
    """Growth patterns as (T, side, side) bits, packed along the rows."""

    name = "growth-frames"
    version = 2
    outputs = ("packed_patterns",)

    threshold: float
    alpha: float
    side: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("threshold", self.threshold, 0, 255)
        check_number("alpha", self.alpha, 0, 1)
        check_integer("side", self.side, *_SIDES)

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        masks = into_foreground(stack_pictures(timed)[0], self.threshold, self.alpha)
        patterns = map_growth(masks, lambda run, _: shrink_masks(run, self.side))
        return {"packed_patterns": np.packbits(patterns, axis=-1)}


@dataclass(frozen=True)
class RgbFramesMeter(PlainMeter):
    """Frames as uint8 (T, side, side, 3)."""

    name = "rgb-frames"
    version = 1
    outputs = ("frames",)
    color = "rgb"

    fps: float | None
    side: int

    def __post_init__(self) -> None:
        if self.fps is not None:
            check_number("fps", self.fps, 0.1, 1000)
        check_integer("side", self.side, *_SIDES)

    @property
    def rate(self) -> float | None:
        return self.fps

    def shape(self, source: Size) -> Size:
        return self.side, self.side

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        return {"frames": stack(timed)[0]}


def shrink_masks(masks: NDArray[np.bool_], side: int) -> NDArray[np.bool_]:
    """(T, side, side). A cell is on if any of its pixels is, so a line one pixel wide survives."""
    for axis in (1, 2):
        starts = np.arange(side) * masks.shape[axis] // side
        masks = np.logical_or.reduceat(masks, starts, axis=axis)
    return masks
