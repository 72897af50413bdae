"""Exported vectors as motion a frame: working out how far off each one's reference is."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.video.clip import Size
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


class CodedPicture(NamedTuple):
    parts: NDArray[np.float32]
    """A row for each vector, as `_core.stored_motion` takes them."""
    size: Size
    is_b: bool
    is_reference: bool
    order: int
    """Its place in decoding order."""
    shown: bool
    pts: int | None
    dts: int | None
    key_frame: bool
    is_corrupt: bool


def resolve_references(
    pictures: Iterable[CodedPicture], several: bool
) -> Iterator[tuple[CodedPicture, BlockMotion]]:
    """Each picture, in display order, with its motion.

    Unless a list may hold `several` references, a vector refers to the nearest.
    """
    nearest = (
        (picture, distances, _field(picture, (distances[0][:1], distances[1][:1]), []))
        for picture, distances in _with_distances(pictures, in_decoding_order=several)
    )
    if not several:
        yield from ((picture, _as_motion(field)) for picture, _, field in nearest)
        return
    # The adjacent frames are consulted as they first stand, so that a wrong guess cannot spread.
    before, current = None, next(nearest, None)
    while current:
        after = next(nearest, None)
        picture, distances, _ = current
        adjacent = [
            other[2] for other in (before, after) if other and other[0].size == picture.size
        ]
        yield picture, _as_motion(_field(picture, distances, adjacent))
        before, current = current, after


def _with_distances(
    pictures: Iterable[CodedPicture], in_decoding_order: bool
) -> Iterator[tuple[CodedPicture, Distances]]:
    def candidates(picture: CodedPicture, others: Iterable[tuple[int, bool]]) -> list[int]:
        found = (
            distance
            for distance, (order, is_reference) in enumerate(others, 1)
            if is_reference and (order < picture.order or not in_decoding_order)
        )
        return list(islice(found, _CANDIDATES))

    earlier: deque[tuple[int, bool]] = deque(maxlen=_REACH)
    run: deque[CodedPicture] = deque()
    for arrival in chain(pictures, [None]):
        if arrival is not None:
            run.append(arrival)
        # B frames wait for the frame that ends their run.
        while run and (arrival is None or not arrival.is_b or len(run) > _LONGEST_RUN):
            picture = run.popleft()
            past = candidates(picture, earlier)
            future = candidates(picture, ((later.order, later.is_reference) for later in run))
            # With nothing ahead of it, an H.264 B frame has earlier frames in both lists.
            second = [-distance for distance in future] or (past if in_decoding_order else [])
            yield picture, (past, second)
            if picture.key_frame:
                earlier.clear()
            earlier.appendleft((picture.order, picture.is_reference))


def _field(picture: CodedPicture, distances: Distances, adjacent: list[Field]) -> Field:
    rows, columns = map(block_count, picture.size)
    field = np.empty((rows, 2 * columns), np.float32)
    _core.stored_motion(picture.parts, distances, adjacent, field)
    return field


def _as_motion(field: Field) -> BlockMotion:
    vectors = field.reshape(len(field), -1, 2)
    missing = np.isnan(vectors)
    return {"vectors": np.where(missing, np.float32(0), vectors), "valid": ~missing[..., 0]}
