"""Rectangles of the picture: the regions that are ignored, and the box that names a subject."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import InputError
from kinetrace.results import Box

RegionLike: TypeAlias = "str | Sequence[float | str] | Region"

_LENGTH = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(%|px)?\s*")
_BLANK = 128


class Length(NamedTuple):
    value: float
    percent: bool

    @classmethod
    def parse(cls, text: str) -> "Length | None":
        match = _LENGTH.fullmatch(text)
        return cls(float(match[1]), match[2] == "%") if match else None

    def share_of(self, side: int) -> float:
        return self.value / (100 if self.percent else side)

    def __str__(self) -> str:
        return np.format_float_positional(self.value, trim="-") + "%" * self.percent


class Region:
    """`X,Y,WIDTH,HEIGHT` from the top left corner, each in the source's pixels or in percent.

    Its text gives an equal region again.
    """

    def __init__(self, given: RegionLike) -> None:
        if isinstance(given, str | Region):
            fields = str(given).strip("()[] ").split(",")
        else:
            fields = list(map(str, given)) if isinstance(given, Iterable) else [str(given)]
        self._lengths = tuple(filter(None, map(Length.parse, fields)))
        if len(fields) != 4 or len(self._lengths) != 4:
            raise InputError(
                "a region to ignore is X,Y,WIDTH,HEIGHT in pixels or percent, such as 0,0,320,40 "
                f"or 0,90%,100%,10%, not {','.join(fields)!r}"
            )
        if any(length.value < 1 and not length.percent for length in self._lengths[2:]):
            raise InputError(
                f"the region {self} is under a pixel wide or high; write shares with a %"
            )

    def __str__(self) -> str:
        return ",".join(map(str, self._lengths))

    def __repr__(self) -> str:
        return repr(str(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self._lengths == other._lengths

    def __hash__(self) -> int:
        return hash(self._lengths)

    def slices(self, source: tuple[int, int], size: tuple[int, int]) -> tuple[slice, slice]:
        """Its rows and columns once a picture of the size `source` is scaled to `size`."""
        x, y, width, height = self._lengths

        def along(axis: int, first: Length, length: Length) -> slice:
            start = first.share_of(source[axis])
            if start >= 1:
                raise InputError(
                    f"the region {self} lies outside the picture of {source[1]}x{source[0]}"
                )
            stop = min(start + length.share_of(source[axis]), 1)
            # Scaling smears it by a pixel.
            return slice(max(int(start * size[axis]) - 1, 0), math.ceil(stop * size[axis]) + 1)

        return along(0, y, height), along(1, x, width)


def as_regions(given: Iterable[RegionLike] | None) -> tuple[Region, ...]:
    """The regions of an `ignore` argument: several, or one as text."""
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        return (Region(given),)
    return tuple(map(Region, given))


def regions_text(regions: Iterable[Region]) -> str:
    """For a table's cell. Without brackets, a spreadsheet takes 100,100,320,240 for one number."""
    return " ".join(f"[{region}]" for region in regions)


def paint_over(
    pixels: NDArray[np.uint8], regions: Iterable[Region], source: tuple[int, int]
) -> NDArray[np.uint8]:
    """Blanks the regions, in place, in a frame that was scaled from the size `source`."""
    for region in regions:
        pixels[region.slices(source, pixels.shape[:2])] = _BLANK
    return pixels


def checked_box(given: Any) -> Box:
    """A box may reach over the picture's edge, as that of someone who is walking in does."""
    listed = given.tolist() if hasattr(given, "tolist") else given
    if not (
        isinstance(listed, tuple | list)
        and len(listed) == 4
        and all(isinstance(value, Real) and abs(float(value)) < 1e9 for value in listed)
    ):
        raise InputError(f"a box is four numbers, (x, y, width, height) in pixels, not {given!r}")
    box = Box(*map(float, listed))
    if min(box.width, box.height) < 1:
        raise InputError(
            f"the box {box_text(box)} is under a pixel wide or high; give x, y, width and height "
            "in pixels, not as shares of the picture"
        )
    return box


def check_in_picture(box: Box | None, regions: Iterable[Region], size: tuple[int, int]) -> None:
    """Raises for a box or a region that has no pixel in a picture of this size."""
    for region in regions:
        region.slices(size, size)
    if box and not (-box.width < box.x < size[1] and -box.height < box.y < size[0]):
        raise InputError(f"the box {box_text(box)} lies outside the picture of {size[1]}x{size[0]}")


def box_text(box: Box) -> str:
    return ",".join(f"{value:.10g}" for value in box)
