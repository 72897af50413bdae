"""Growth patterns of a clip, and the templates made from them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_number
from kinetrace.measures.base import PlainMeter, WorkingSettings
from kinetrace.measures.masks import into_foreground, map_growth, stack_pictures, steady_exposure
from kinetrace.measures.templates import person_templates
from kinetrace.motion.movement import anything_moves
from kinetrace.storage import Arrays
from kinetrace.video.clip import Pixels, TimedFrame


@dataclass(frozen=True)
class Layers:
    """What a meter sees in a window. T counts the frames that it keeps, so repeats are left out."""

    times: NDArray[np.float64]
    frames: Pixels
    """(T, H, W), with their exposure steadied."""
    background: Pixels
    masks: NDArray[np.bool_]
    """(T, H, W): each frame's foreground."""
    vectors: NDArray[np.float32] | None
    """(T, rows, columns, 2) in pixels, and zero in the first frame. Only `MotionMeter` has them."""


@dataclass(frozen=True)
class GrowthMeter(WorkingSettings, PlainMeter):
    name = "growth"
    version = 2
    outputs: ClassVar[tuple[str, ...]] = (
        "times",
        "frame_size",
        "packed_patterns",
        "templates",
        "moves",
    )

    threshold: float
    alpha: float

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("threshold", self.threshold, 0, 255)
        check_number("alpha", self.alpha, 0, 1)

    def layers(self, start: float = -math.inf, end: float = math.inf) -> Layers:
        """What the arrays of `window(start, end)` are made from, for drawing."""
        frames, times = stack_pictures(timed for timed in self._held if start <= timed[0] < end)
        masks = into_foreground(frames.copy(), self.threshold, self.alpha)
        return Layers(times, frames, steady_exposure(frames), masks, None)

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        frames, times = stack_pictures(timed)
        moves = anything_moves(zip(times, frames, strict=True))
        masks = into_foreground(frames, self.threshold, self.alpha)
        return {
            "times": times[1:],
            "frame_size": np.array(frames.shape[1:]),
            "packed_patterns": map_growth(masks, lambda run, _: np.packbits(run, axis=-1)),
            "templates": person_templates(masks, None, times),
            "moves": np.array(moves),
        }
