"""Frames as the tracker and meters see them: converted on demand, less the ignored regions."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, TypeAlias

from kinetrace.errors import InputError
from kinetrace.lazy import lazy_property
from kinetrace.video.arrays import in_color
from kinetrace.video.clip import Color, Pixels, Size
from kinetrace.video.frames import DEFAULT_SIZE, Frame, working_shape
from kinetrace.video.scale import resize

RegionLike: TypeAlias = str | Sequence[float | str]

_LENGTH = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(%|px)?\s*")
_BLANK = 128


class _Length(NamedTuple):
    value: float
    percent: bool

    def share_of(self, side: int) -> float:
        return self.value / (100 if self.percent else side)


class Region:
    """`X,Y,WIDTH,HEIGHT` from the top left corner, each in the source's pixels or in percent."""

    def __init__(self, given: RegionLike) -> None:
        if isinstance(given, str):
            fields = given.strip("()[] ").split(",")
        else:
            fields = list(map(str, given)) if isinstance(given, Iterable) else [str(given)]
        self._text = ",".join(fields)
        matches = list(filter(None, map(_LENGTH.fullmatch, fields)))
        if len(fields) != 4 or len(matches) != 4:
            raise InputError(
                "a region to ignore is X,Y,WIDTH,HEIGHT in pixels or percent, such as 0,0,320,40 "
                f"or 0,90%,100%,10%, not {self._text!r}"
            )
        self._lengths = [_Length(float(match[1]), match[2] == "%") for match in matches]
        if any(length.value < 1 and not length.percent for length in self._lengths[2:]):
            raise InputError(
                f"the region {self._text} is under a pixel wide or high; write shares with a %"
            )

    def slices(self, source: Size, size: Size) -> tuple[slice, slice]:
        """Its rows and columns once a picture of the size `source` is scaled to `size`."""
        x, y, width, height = self._lengths

        def along(axis: int, first: _Length, length: _Length) -> slice:
            start = first.share_of(source[axis])
            if start >= 1:
                raise InputError(
                    f"the region {self._text} lies outside the picture of {source[1]}x{source[0]}"
                )
            stop = min(start + length.share_of(source[axis]), 1)
            # Scaling smears it by a pixel.
            return slice(max(int(start * size[axis]) - 1, 0), math.ceil(stop * size[axis]) + 1)

        return along(0, y, height), along(1, x, width)


class View:
    """A frame at a time. An array is never written to, and must not change while it is viewed."""

    def __init__(self, frame: Frame | Pixels, time: float, ignored: Sequence[Region]) -> None:
        self._frame, self.time, self._ignored = frame, time, ignored
        self.size = size_of(frame)
        self.wall: datetime | None = frame.wall if isinstance(frame, Frame) else None

    @lazy_property
    def grey(self) -> Pixels:
        """At the default working size, where movement and cuts are looked for."""
        return self._convert(working_shape(self.size, DEFAULT_SIZE), "gray")

    def pixels(self, size: Size, color: Color) -> Pixels:
        shared = color == "gray" and size == self.grey.shape
        return self.grey if shared else self._convert(size, color)

    def _convert(self, size: Size, color: Color) -> Pixels:
        if isinstance(self._frame, Frame):
            pixels = self._frame.pixels(size, color)
        else:
            pixels = resize(in_color(self._frame, color), size)
            if self._ignored and pixels is self._frame:
                pixels = pixels.copy()
        for region in self._ignored:
            pixels[region.slices(self.size, size)] = _BLANK
        return pixels


def size_of(frame: Frame | Pixels) -> Size:
    return frame.size if isinstance(frame, Frame) else frame.shape[:2]
