"""A frame whose pixels are converted only when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache, partial

import av
import numpy as np

from kinetrace.video.clip import Color, Pixels, Size, check_color, checked_size
from kinetrace.video.pixels import Converter, Geometry


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    time: float
    """Seconds from the source's first frame."""
    wall: datetime | None
    """When a live source's frame was taken, in the local zone."""
    size: Size
    """(height, width) as displayed. It is the same for all frames of a source."""
    _draw: Callable[[Size, Color], Pixels] = field(repr=False)

    def pixels(self, size: Size | None = None, color: Color = "gray") -> Pixels:
        """A new uint8 array, (H, W) grey or (H, W, 3) RGB."""
        check_color(color)
        return self._draw(self.size if size is None else checked_size(size), color)


class Framer:
    """Wraps the decoded frames of one source. They share converters: one thread at a time."""

    def __init__(self, geometry: Geometry) -> None:
        self._size = geometry.size
        self._converter = lru_cache(8)(partial(Converter, geometry))

    def __call__(self, decoded: av.VideoFrame, time: float, epoch: float | None) -> Frame:
        wall = None if epoch is None else datetime.fromtimestamp(epoch, UTC).astimezone()
        return Frame(time, wall, self._size, partial(self._draw, decoded))

    def _draw(self, decoded: av.VideoFrame, size: Size, color: Color) -> Pixels:
        convert = self._converter(color, size)
        out = np.empty(convert.shape, np.uint8)
        convert(decoded, out)
        return out
