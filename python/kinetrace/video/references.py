"""Exported vectors as motion a frame: working out how far off each one's reference is."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.video.clip import Size
from kinetrace.video.decoding import Picture
from kinetrace.video.grid import block_count

# No encoder in common use puts more B frames in a row.
_LONGEST_RUN = 16
_REACH = 64
# How many references of each list an H.264 vector is tried against.
_CANDIDATES = 3

Field = NDArray[np.float32]
# In frames, for each of the two reference lists, likeliest first. Those to later frames are < 0.
Distances = tuple[list[int], list[int]]


class BlockMotion(TypedDict):
    vectors: NDArray[np.float32]
    valid: NDArray[np.bool_]


class Exported(NamedTuple):
    parts: NDArray[np.float32]
    """A row for each vector, as `_core.stored_motion` takes them."""
    size: Size
    is_b: bool
    is_reference: bool
    shown: bool


# A picture, its distances, and the field that its nearest references give.
_Nearest = tuple[Picture[Exported], Distances, Field]


class ReferenceResolver:
    """Takes pictures in display order, and gives each with its motion, a little later.

    Unless a list may hold `several` references, a vector refers to the nearest.
    """

    def __init__(self, several: bool) -> None:
        self._several = several
        # Of each earlier picture, latest first: its order, and whether it is a reference.
        self._earlier: deque[tuple[int, bool]] = deque(maxlen=_REACH)
        self._run: deque[Picture[Exported]] = deque()
        self._before: _Nearest | None = None
        self._current: _Nearest | None = None

    def push(
        self, pictures: Iterable[Picture[Exported]], last: bool
    ) -> Iterator[tuple[Picture[Exported], BlockMotion]]:
        for picture, distances in self._with_distances(pictures, last):
            nearest = _field(picture.content, (distances[0][:1], distances[1][:1]), [])
            if self._several:
                yield from self._compare((picture, distances, nearest))
            else:
                yield picture, _as_motion(nearest)
        if last:
            yield from self._compare(None)

    def _compare(self, after: _Nearest | None) -> Iterator[tuple[Picture[Exported], BlockMotion]]:
        """Adjacent frames are consulted as they first stand, so that no wrong guess spreads."""
        if self._current:
            picture, distances, _ = self._current
            others = filter(None, (self._before, after))
            adjacent = [
                field for other, _, field in others if other.content.size == picture.content.size
            ]
            yield picture, _as_motion(_field(picture.content, distances, adjacent))
        self._before, self._current = self._current, after

    def _with_distances(
        self, pictures: Iterable[Picture[Exported]], last: bool
    ) -> Iterator[tuple[Picture[Exported], Distances]]:
        run = self._run
        for arrival in [*pictures, None] if last else pictures:
            if arrival is not None:
                run.append(arrival)
            # B frames wait for the frame that ends their run.
            while run and (arrival is None or not arrival.content.is_b or len(run) > _LONGEST_RUN):
                picture = run.popleft()
                past = self._candidates(picture.order, self._earlier)
                later = ((other.order, other.content.is_reference) for other in run)
                future = self._candidates(picture.order, later) if run else []
                # With nothing ahead of it, an H.264 B frame has earlier frames in both lists.
                second = [-distance for distance in future] or (past if self._several else [])
                yield picture, (past, second)
                if picture.key_frame:
                    self._earlier.clear()
                self._earlier.appendleft((picture.order, picture.content.is_reference))

    def _candidates(self, order: int, others: Iterable[tuple[int, bool]]) -> list[int]:
        found = (
            distance
            for distance, (other, is_reference) in enumerate(others, 1)
            if is_reference and (other < order or not self._several)
        )
        return list(islice(found, _CANDIDATES))


def _field(picture: Exported, distances: Distances, adjacent: list[Field]) -> Field:
    rows, columns = map(block_count, picture.size)
    field = np.empty((rows, 2 * columns), np.float32)
    _core.stored_motion(picture.parts, distances, adjacent, field)
    return field


def _as_motion(field: Field) -> BlockMotion:
    vectors = field.reshape(len(field), -1, 2)
    missing = np.isnan(vectors)
    return {"vectors": np.where(missing, np.float32(0), vectors), "valid": ~missing[..., 0]}
