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
_SEARCHED = 0.5  # the least that is cut out around a box, where its movement is looked for
_HOLE = 0.1  # how far outside their boxes the others are left out
_LONGEST_PATH = 7.0  # a view of a longer path has a smaller scale, which bounds its cost

# A frame in which less than this share of the usual area changes shows nothing of the subject.
_FAINT = 0.2
# A stature is at most this many sides of a square as large as what changes. People who are spread
# over a room would otherwise be seen too small.
_SPARSEST = 3.5
_LEAST_STATURE = 16.0  # pixels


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

    def within(self, area: Edges) -> "Cutout":
        left, top, right, bottom = (max(int(edge), 0) for edge in self.local(area))
        origin = self.left + (left << self.level), self.top + (top << self.level)
        return Cutout(self.pixels[top:bottom, left:right], *origin, self.level)

    def local(self, area: Edges) -> Edges:
        """An area in its own pixels."""
        return _placed(area, self.left, self.top, 0.5**self.level)


def people_of(subject: Box, others: Iterable[Box]) -> list[Edges]:
    """The subject's area, and then those that are left out unless they lie in the subject's."""
    return [_grown(subject, 0), *(_grown(other, _HOLE) for other in others)]


class Drift(NamedTuple):
    """How far the camera swayed between two frames, and how much brighter the second is."""

    x: float = 0
    y: float = 0
    gain: float = 1

    def then(self, later: "Drift") -> "Drift":
        return Drift(self.x + later.x, self.y + later.y, self.gain * later.gain)


class Change(NamedTuple):
    """The pixels that differ between two frames."""

    edges: Edges
    area: float


def find_drift(before: Cutout, after: Cutout, people: Sequence[Edges]) -> Drift:
    if (pair := _common(before, after)) is None:
        return Drift()
    before, after = pair
    x, y, gain = _core.find_drift(before.pixels, after.pixels, list(map(after.local, people)))
    return Drift(x * 2**after.level, y * 2**after.level, gain)


def locate_change(
    before: Cutout, after: Cutout, people: Sequence[Edges], drift: Drift
) -> Change | None:
    """The subject's movement between two frames."""
    if (pair := _common(before, after)) is None:
        return None
    (before, after), step = pair, 2**after.level
    local = drift.x / step, drift.y / step, drift.gain
    areas = list(map(after.local, people))
    left, top, right, bottom, area = _core.locate_change(before.pixels, after.pixels, areas, local)
    edges = _placed((left, top, right, bottom), -after.left / step, -after.top / step, step)
    return Change(edges, area * step**2) if area else None


def _common(before: Cutout, after: Cutout) -> tuple[Cutout, Cutout] | None:
    """The part that both show, if they show it in the same detail."""
    if before.level != after.level:
        return None
    before, after = before.within(after.edges), after.within(before.edges)
    return (before, after) if before.pixels.size and after.pixels.size else None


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
        width, height = _upper_quartile(right - left), _upper_quartile(bottom - top)
        stature = min(_stature(width, height), _SPARSEST * math.sqrt(area))
        # What is tall and narrow is one person, however little of them changes.
        stature = max(stature, height - width / 2, _LEAST_STATURE)
        return cls((left.min(), top.min(), right.max(), bottom.max()), stature)

    def film(self, lens: Lens, shots: Sequence[tuple[Cutout, Sequence[Edges], Drift]]) -> Pixels:
        """(T, H, W): the stage as a steady camera would see it if nobody else were there.

        Each frame comes with its people, and its drift since the first.
        """
        left, top, right, bottom = self.edges
        area = max(right - left, self.stature) * max(bottom - top, self.stature)
        stature = max(self.stature, math.sqrt(area / _LONGEST_PATH))
        scale, margin = lens.stature / stature, lens.margin * lens.stature
        height, width = (
            BLOCK * math.ceil((side * scale + 2 * margin) / BLOCK)
            for side in (bottom - top, right - left)
        )
        left, top = (left + right - width / scale) / 2, (top + bottom - height / scale) / 2
        cutouts = []
        for cutout, people, drift in shots:
            x, y = left + drift.x, top + drift.y
            place, *areas = (_placed(area, x, y, scale) for area in (cutout.edges, *people))
            cutouts.append((cutout.pixels, place, areas, drift.gain))
        frames = np.empty((len(shots), height, width), np.uint8)
        _core.compose_view(cutouts, frames)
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


def _placed(area: Edges, x: float, y: float, scale: float) -> Edges:
    """An area in a picture whose corner is at (x, y)."""
    left, top, right, bottom = area
    return (left - x) * scale, (top - y) * scale, (right - x) * scale, (bottom - y) * scale


def _whole(start: float, stop: float, length: int, level: int) -> tuple[int, int]:
    """At least one whole pixel of this level, inside the frame."""
    count = length >> level
    first = min(max(int(start) >> level, 0), count - 1)
    return first << level, min(max((int(stop) >> level) + 1, first + 1), count) << level
