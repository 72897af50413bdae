"""Rectangles of the picture that a scan ignores."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from kinetrace.errors import InputError
from kinetrace.video.clip import Size

RegionLike: TypeAlias = str | Sequence[float | str]

_LENGTH = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(%|px)?\s*")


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
