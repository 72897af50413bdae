"""Descriptors of tubes that follow moving blocks. cpp/describe/tubes.hpp defines them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace._core import Source
from kinetrace.storage import Arrays
from kinetrace.video.grid import BLOCK

STEPS_PER_SECOND = 25
# What mirroring does to each of a tube's `places`.
PLACE_PARITY = np.array([-1, 1, -1, 1, 1], np.float32)

_CELLS = 3
# A longer gap between two frames lasts this many steps.
_LONGEST_GAP = 12

# Where mirroring takes each bin from, and the sign that it gives it.
_MIRRORED_BINS = {
    Source.FLOW: ([1, 0, 2, 3], [1] * 4),
    Source.BOUNDARIES: ([0, 1, 3, 2, 5, 4, 6, 7], [1] * 8),
    Source.EDGES: ([0, 3, 2, 1], [1] * 4),
    Source.VECTORS: ([0, 1], [-1, 1]),
}


class Layout(NamedTuple):
    """A tube cut into `parts` in time, each of 3 by 3 squares of `side` blocks."""

    source: Source
    side: int
    parts: int

    def mirror(self) -> NDArray[np.float64]:
        """The symmetric matrix that turns a descriptor into that of the mirrored tube."""
        order, signs = _MIRRORED_BINS[self.source]
        row = np.kron(np.eye(_CELLS)[::-1], np.diag(signs)[order])
        return np.kron(np.eye(self.parts * _CELLS), row).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Tubes:
    descriptors: list[NDArray[np.float32]]
    """For each layout, (tubes, values)."""
    places: NDArray[np.float32]
    """(tubes, 5): x and y among the clip's other tubes, x and y in the frame, and the time."""


def describe_tubes(arrays: Arrays, layouts: Sequence[Layout], count: int) -> Tubes:
    """`count` tubes from a clip's `MotionMeter` arrays, or none if nothing moves.

    The clip is put on a clock of 25 steps a second. Each step has the velocity of the frame that
    it falls in, so the descriptors do not depend on the frame rate.
    """
    spans = np.round(arrays["elapsed"] * STEPS_PER_SECOND, 3).clip(0.01)
    ends = np.cumsum(spans.clip(max=_LONGEST_GAP))
    middles = np.arange(0.5, ends[-1]) if ends[-1] > 0.5 else np.zeros(1)
    vectors = arrays["vectors"]
    frames, rows, values = vectors.shape
    # Vectors read from a file come without a picture, and so without edges.
    edges = arrays["edges"] if "edges" in arrays else np.zeros((frames, rows, 2 * values), np.uint8)
    seeds, descriptors = _core.describe_tubes(
        vectors,
        edges,
        arrays["camera"].ravel(),
        (1 / spans).astype(np.float32),
        np.searchsorted(ends, middles).astype(np.int32),
        count,
        layouts,
    )
    places = np.zeros((len(seeds), len(PLACE_PARITY)), np.float32)
    if len(seeds):
        blocks = np.ceil(arrays["frame_size"][::-1] / BLOCK)
        positions = seeds[:, :0:-1] + 0.5
        centred = positions - positions.mean(axis=0)
        places[:, :2] = centred / (np.sqrt(np.square(centred).mean()) + 0.5)
        places[:, 2:4] = (positions / blocks - 0.5) * 4
        places[:, 4] = ((seeds[:, 0] + 0.5) / len(middles) - 0.5) * 3.4
    return Tubes(descriptors, places)
