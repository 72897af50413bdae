"""A whole clip as small square frames, for the networks."""

from collections.abc import Iterable
from dataclasses import dataclass

from kinetrace.checks import check_integer, check_number
from kinetrace.measures.base import PlainMeter
from kinetrace.storage import Arrays
from kinetrace.video.clip import Size, TimedFrame
from kinetrace.video.length import stack

SIDES = (32, 256)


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
        check_integer("side", self.side, *SIDES)

    @property
    def rate(self) -> float | None:
        return self.fps

    def shape(self, source: Size) -> Size:
        return self.side, self.side

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        return {"frames": stack(timed)[0]}
