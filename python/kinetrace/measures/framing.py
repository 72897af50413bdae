"""Cutting a subject out of frames, and placing the small fixed camera that is one of its views.

A view is placed and scaled by what moves in the window, and not by the tracker's boxes. Those hold
all of someone who walked in and then waves, but only the arm of someone who was always there.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from kinetrace import _core
from kinetrace.results import Box
from kinetrace.video.clip import Pixels
from kinetrace.video.grid import BLOCK

Edges: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, in the source's pixels."""

# All of these are in statures.
_SEARCHED = 0.5  # how far outside its box a subject's movement is looked for
_HOLE = 0.1  # how far outside their boxes the others are left out
_LONGEST_PATH = 7.0  # a view of a longer path has a smaller scale, which bounds its cost

# A frame in which less than this share of the usual area changes shows nothing of the subject.
_FAINT = 0.2
# A stature is at most this many sides of a square as large as what changes. People who are spread
# over a room would otherwise be seen too small.
_SPARSEST = 3.5
_LEAST_STATURE = 8.0


class Lens(NamedTuple):
    """How a view sees its subject."""

    stature: float
    """The subject's stature in the view's pixels."""
    margin: float
    """How much is seen around it, in statures."""


class Cutout(NamedTuple):
    """A part of a frame, halved `level` times."""

    pixels: Pixels
    left: int
    top: int
    level: int

    @classmethod
    def of(cls, frame: Pixels, box: Box, lens: Lens) -> Self:
        """All that the lens could show around the box, in no more detail than it needs."""
        height, width = frame.shape
        stature = _stature(box.width, box.height)
        level = int(math.log2(max(min(stature / lens.stature, height, width), 1)))
        left, top, right, bottom = _grown(box, max(_SEARCHED, lens.margin))
        (left, right), (top, bottom) = (
            _whole(left, right, width, level),
            _whole(top, bottom, height, level),
        )
        return cls(_core.shrink(frame[top:bottom, left:right], level), left, top, level)

    @property
    def edges(self) -> Edges:
        height, width = (side << self.level for side in self.pixels.shape)
        return self.left, self.top, self.left + width, self.top + height

    def slices(self, area: Edges) -> tuple[slice, slice]:
        left, top, right, bottom = (
            max(int(edge - origin) >> self.level, 0)
            for edge, origin in zip(area, (self.left, self.top) * 2, strict=True)
        )
        return slice(top, bottom), slice(left, right)


class Surroundings(NamedTuple):
    """Where a subject is in one frame, and where the others are."""

    box: Box
    others: Sequence[Box]

    def holes(self, within: Edges) -> list[Edges]:
        """What to leave out of an area, but for the subject's own box."""
        holes = (_grown(other, _HOLE) for other in self.others)
        return [hole for hole in holes if _shared(hole, within)]


class Change(NamedTuple):
    """The pixels that differ between two frames."""

    edges: Edges
    area: float


def locate_change(before: Cutout, after: Cutout, around: Surroundings) -> Change | None:
    """The subject's movement between two frames."""
    area = _shared(before.edges, after.edges)
    area = area and _shared(area, _grown(around.box, _SEARCHED))
    if area is None or before.level != after.level:
        return None
    rows, columns = after.slices(area)
    earlier, later = before.pixels[before.slices(area)], after.pixels[rows, columns]
    step = 1 << after.level
    left, top = after.left + columns.start * step, after.top + rows.start * step
    if holes := around.holes(area):
        part, later = Cutout(later, left, top, after.level), later.copy()
        for hole in map(part.slices, holes):
            later[hole] = earlier[hole]
        own = part.slices(_grown(around.box, 0))
        later[own] = part.pixels[own]
    x0, y0, x1, y1, changed = _core.locate_change(earlier, later)
    if not changed:
        return None
    edges = left + x0 * step, top + y0 * step, left + x1 * step, top + y1 * step
    return Change(edges, changed * step**2)


class Stage(NamedTuple):
    """Where a subject moves in one window, and how large it is."""

    edges: Edges
    stature: float

    @classmethod
    def of(cls, changes: Sequence[Change], boxes: Sequence[Box]) -> Self:
        """From the subject's movement, or if it has none from its boxes."""
        changes = changes or [Change(_grown(box, 0), box.width * box.height) for box in boxes]
        area = _upper_quartile(change.area for change in changes)
        left, top, right, bottom = np.array([c.edges for c in changes if c.area >= _FAINT * area]).T
        stature = _stature(_upper_quartile(right - left), _upper_quartile(bottom - top))
        stature = max(min(stature, _SPARSEST * math.sqrt(area)), _LEAST_STATURE)
        return cls((left.min(), top.min(), right.max(), bottom.max()), stature)

    def film(
        self, lens: Lens, cutouts: Sequence[Cutout], surroundings: Sequence[Surroundings]
    ) -> Pixels:
        """(T, H, W): the stage as a fixed camera would see it if nobody else were there."""
        left, top, right, bottom = self.edges
        area = max(right - left, self.stature) * max(bottom - top, self.stature)
        stature = max(self.stature, math.sqrt(area / _LONGEST_PATH))
        scale, margin = lens.stature / stature, lens.margin * lens.stature
        height, width = (
            BLOCK * math.ceil((side * scale + 2 * margin) / BLOCK)
            for side in (bottom - top, right - left)
        )
        origin = [(left + right - width / scale) / 2, (top + bottom - height / scale) / 2] * 2
        areas = [
            [cutout.edges, cutout.edges, _grown(around.box, 0), *around.holes(cutout.edges)]
            for cutout, around in zip(cutouts, surroundings, strict=True)
        ]
        frames = np.empty((len(cutouts), height, width), np.uint8)
        placed = [((np.array(rows) - origin) * scale).astype(np.float32) for rows in areas]
        _core.compose_view([cutout.pixels for cutout in cutouts], placed, frames)
        return frames


def _stature(width: float, height: float) -> float:
    """A subject's size: its height, unless it lies down or is a wide group."""
    return max(height, 0.6 * width, _LEAST_STATURE)


def _upper_quartile(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return float(ordered[3 * len(ordered) // 4])


def _grown(box: Box, statures: float) -> Edges:
    margin = statures * _stature(box.width, box.height)
    return box.x - margin, box.y - margin, box.x + box.width + margin, box.y + box.height + margin


def _shared(one: Edges, other: Edges) -> Edges | None:
    left, top = max(one[0], other[0]), max(one[1], other[1])
    right, bottom = min(one[2], other[2]), min(one[3], other[3])
    return (left, top, right, bottom) if left < right and top < bottom else None


def _whole(start: float, stop: float, length: int, level: int) -> tuple[int, int]:
    """At least one whole pixel of this level, inside the frame."""
    count = length >> level
    first = min(max(int(start) >> level, 0), count - 1)
    return first << level, min(max((int(stop) >> level) + 1, first + 1), count) << level
