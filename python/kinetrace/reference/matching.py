"""The whole-pixel half of the block search. Offsets and flows are (2, rows, columns): x, then y."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

BLOCK = 8
PADDING = 16

_SLACK = 4
_EXPECTED, _STEP, _JUMP, _SCAN, _DISSENT = 16, 18, 20, 24, 2

Integers = NDArray[np.integer[Any]]


class Pair:
    """The blocks of a padded picture, and how well they match the picture before."""

    def __init__(self, current: Integers, previous: Integers, noise: float) -> None:
        height, width = (max(side - 2 * PADDING, BLOCK) for side in current.shape)
        self.floor = int(64 * noise)
        self.last_x, self.last_y = width - BLOCK, height - BLOCK
        self.x, self.y = np.meshgrid(
            np.arange(0, width, BLOCK).clip(max=self.last_x),
            np.arange(0, height, BLOCK).clip(max=self.last_y),
        )
        # Each window is a block with one more pixel on every side.
        self.windows = sliding_window_view(previous, (BLOCK + 2, BLOCK + 2))
        own = sliding_window_view(current, (BLOCK + 2, BLOCK + 2))
        self.blocks = own[self.y + PADDING - 1, self.x + PADDING - 1]
        shifted = abs(self.blocks[..., 1:-1, 1:-1] - self.blocks[..., 2:, 2:])
        self.fair = shifted.sum(axis=(2, 3)) // 2 + self.floor

    def inside(self, v: Integers) -> NDArray[np.bool_]:
        x, y = self.x - v[0], self.y - v[1]
        within = (np.minimum(x, y) >= -_SLACK) & (x <= self.last_x + _SLACK)
        return np.asarray(within & (y <= self.last_y + _SLACK))

    def source(self, v: Integers) -> Integers:
        y = (self.y - v[1] + PADDING - 1).clip(0, self.windows.shape[0] - 1)
        x = (self.x - v[0] + PADDING - 1).clip(0, self.windows.shape[1] - 1)
        return np.asarray(self.windows[y, x])

    def raw_sad(self, v: Integers) -> Integers:
        differences = abs(self.blocks - self.source(v))[..., 1:-1, 1:-1]
        return np.asarray(differences.sum(axis=(2, 3)) + self.floor)

    def sad(self, v: Integers) -> Integers:
        return np.where(self.inside(v), self.raw_sad(v), self.fair)


@dataclass(frozen=True)
class Matches:
    offset: NDArray[np.float32]
    expected: NDArray[np.float32]
    gain: NDArray[np.bool_]
    terms: dict[str, Integers]
    """Per pixel of each block: gradients "x" and "y", times four, and the residual "t"."""


class _Choice:
    def __init__(self, offset: Integers, cost: Integers) -> None:
        self.offset, self.cost = offset, cost

    def consider(self, offset: Integers, cost: Integers, where: NDArray[np.bool_]) -> None:
        better = where & (cost < self.cost)
        self.offset = np.where(better, offset, self.offset)
        self.cost = np.where(better, cost, self.cost)


def from_parent(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """For each block of a grid, the value of the block that covers it on the coarser level."""
    return values.repeat(2, axis=-2).repeat(2, axis=-1)[..., : shape[0], : shape[1]]


def neighbours(values: NDArray[Any]) -> list[NDArray[Any]]:
    """Left, right, above and below. At an edge, a block stands in for its missing neighbour."""
    padded = np.pad(values, ((0, 0), (1, 1), (1, 1)), mode="edge")
    return [padded[:, 1:-1, :-2], padded[:, 1:-1, 2:], padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]]


def match(
    pair: Pair, parent: NDArray[np.float32], earlier: NDArray[np.float32] | None, radius: int
) -> Matches:
    inherited = 2 * from_parent(parent, pair.x.shape)
    expected = np.rint(inherited).astype(np.intp)
    v = _agree(pair, _search(pair, expected, earlier, radius))
    offset, inside, source = v.astype(np.float32), pair.inside(v), pair.source(v)
    both = (pair.blocks + source) * inside[..., np.newaxis, np.newaxis]
    residual = (pair.blocks - source) * inside[..., np.newaxis, np.newaxis]
    return Matches(
        offset=offset,
        expected=np.where(_apart(v, expected), offset, inherited),
        gain=inside & (pair.raw_sad(v) * _SCAN < pair.raw_sad(0 * v) * _EXPECTED),
        terms={
            "x": both[..., 1:-1, 2:] - both[..., 1:-1, :-2],
            "y": both[..., 2:, 1:-1] - both[..., :-2, 1:-1],
            "t": residual[..., 1:-1, 1:-1],
        },
    )


def _apart(a: Integers, b: Integers) -> NDArray[np.bool_]:
    return np.asarray((abs(a - b) > 1).any(axis=0))


def _search(
    pair: Pair, expected: Integers, earlier: NDArray[np.float32] | None, radius: int
) -> Integers:
    sad = pair.sad(expected)
    unsettled = sad > 2 * pair.floor
    best = _Choice(expected, sad * _EXPECTED)

    rows, columns = (
        (np.arange(count) + np.arange(count) % 2 * 2 - 1).clip(0, count - 1) for count in sad.shape
    )
    others = [expected[:, :, columns], expected[:, rows], expected[:, rows][:, :, columns]]
    candidates = [*others, 0 * expected]
    if earlier is not None:
        before = np.rint(earlier).astype(np.intp)
        candidates.append(np.where(pair.inside(before), before, expected))
    for v in candidates:
        best.consider(v, pair.sad(v) * _JUMP, unsettled & _apart(v, expected))

    scanned = unsettled & (best.cost > pair.fair * _EXPECTED) & (radius > 0)
    for y, x in np.ndindex(2 * radius + 1, 2 * radius + 1):
        v = np.array([x, y]).reshape(2, 1, 1) - radius
        best.consider(v, pair.raw_sad(v) * _SCAN, scanned & pair.inside(v))

    start = best.offset
    weight = np.where(_apart(start, expected), _JUMP, _STEP)
    for step in np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]):
        v = start + step.reshape(2, 1, 1)
        best.consider(v, pair.raw_sad(v) * weight, unsettled & pair.inside(start))
    return best.offset


def _agree(pair: Pair, own: Integers) -> Integers:
    around = neighbours(own)

    def cost(v: Integers) -> Integers:
        dissent = np.sum([_apart(v, other) for other in around], axis=0)
        return np.asarray(pair.sad(v) * (_EXPECTED + _DISSENT * dissent))

    best = _Choice(own, cost(own))
    for v in around:
        best.consider(v, cost(v), _apart(v, own))
    return best.offset
