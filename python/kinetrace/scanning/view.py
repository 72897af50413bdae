"""A frame as the scanner sees it."""

from collections.abc import Sequence

from kinetrace.lazy import lazy_property
from kinetrace.measures.base import DEFAULT_SIZE, working_shape
from kinetrace.scanning.regions import Region
from kinetrace.video.clip import Color, Pixels, Size
from kinetrace.video.footage import Frame

_BLANK = 128


class View:
    """A frame with the ignored regions painted over. It costs nothing until it is looked at."""

    def __init__(self, frame: Frame, ignored: Sequence[Region]) -> None:
        self._frame, self._ignored = frame, ignored
        self.time, self.wall, self.size = frame.time, frame.wall, frame.size

    @lazy_property
    def grey(self) -> Pixels:
        """At the default working size, where movement and cuts are looked for."""
        return self._convert(working_shape(self.size, DEFAULT_SIZE), "gray")

    def pixels(self, size: Size, color: Color) -> Pixels:
        shared = color == "gray" and size == self.grey.shape
        return self.grey if shared else self._convert(size, color)

    def _convert(self, size: Size, color: Color) -> Pixels:
        pixels = self._frame.pixels(size, color)
        for region in self._ignored:
            pixels[region.slices(self.size, size)] = _BLANK
        return pixels
