"""Growth patterns of a clip, and the templates made from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kinetrace.checks import check_number
from kinetrace.measures.base import PlainMeter, WorkingSettings
from kinetrace.measures.masks import into_foreground, map_growth, stack_pictures
from kinetrace.measures.templates import person_templates
from kinetrace.motion.movement import anything_moves
from kinetrace.storage import Arrays
from kinetrace.video.clip import TimedFrame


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
