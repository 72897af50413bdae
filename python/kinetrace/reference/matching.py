"""The whole-pixel half of the block search. Offsets and flows are (2, rows, columns): x, then y."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

BLOCK = 8
PADDING = 16

_SLACK = 4
_EXPECTED, _STEP, _JUMP, _SCAN, _DISSENT = 16, 18, 20, 24, 2
_RELIT, _ROUNDING, _MOST_CLIPPED = 5, 32, 20

Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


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
        self.fair = shifted.sum(axis=(2, 3)) * 5 // 8 + self.floor

    def inside(self, v: Integers) -> Flags:
        x, y = self.x - v[0], self.y - v[1]
        within = (np.minimum(x, y) >= -_SLACK) & (x <= self.last_x + _SLACK)
        return np.asarray(within & (y <= self.last_y + _SLACK))

    def source(self, v: Integers) -> Integers:
        y = (self.y - v[1] + PADDING - 1).clip(0, self.windows.shape[0] - 1)
        x = (self.x - v[0] + PADDING - 1).clip(0, self.windows.shape[1] - 1)
        return np.asarray(self.windows[y, x])

    def raw_sad(self, v: Integers, light: Integers | None = None) -> Integers:
        """With `light`, of the blocks made that many grey levels brighter."""
        blocks = self.blocks if light is None else (self.blocks + _each_pixel(light)).clip(0, 255)
        return np.asarray(_total(abs(blocks - self.source(v))) + self.floor)

    def fit(self, v: Integers, lit: Flags) -> tuple[Integers, Integers]:
        """The SAD, and the light that it allows for. That is zero unless `lit`, and unless the
        block fits clearly better at its match's mean brightness."""
        light = (_total(self.source(v) - self.blocks) + BLOCK * BLOCK // 2) >> 6
        plain, relit = self.raw_sad(v), self.raw_sad(v, light) * _RELIT // 4
        inside = self.inside(v)
        better = lit & inside & (relit < plain)
        return np.select([better, inside], [relit, plain], self.fair), light * better

    def washed_out(self) -> Flags:
        """The blocks that touch black or white, and have only grown a little brighter or darker."""
        source = self.source(np.zeros((2, 1, 1), np.intp))
        change = self.blocks - source
        excess = abs(_total(change))
        one_way = (excess > 0) & (_total(abs(change)) <= excess + excess // 8)
        clipped = (np.minimum(self.blocks, source) == 0) | (np.maximum(self.blocks, source) == 255)
        slight = _total(abs(change) > _MOST_CLIPPED) == 0
        return np.asarray(one_way & slight & (_total(clipped) > 0))


def _total(windows: NDArray[Any]) -> Integers:
    """The sum over each block, without its window's border."""
    return np.asarray(windows[..., 1:-1, 1:-1].sum(axis=(2, 3)))


def _each_pixel(values: NDArray[Any]) -> NDArray[Any]:
    return values[..., np.newaxis, np.newaxis]


@dataclass(frozen=True)
class Flow:
    """What one level hands to the next finer one."""

    vectors: NDArray[np.float32]
    moving: Flags
    lit: Flags
    """Where the light may have changed."""
    camera_moves: bool

    @classmethod
    def above_top(cls, shape: tuple[int, ...]) -> Self:
        nowhere = np.zeros(shape, np.bool_)
        return cls(np.zeros((2, *shape), np.float32), nowhere, ~nowhere, False)


@dataclass(frozen=True)
class Matches:
    offset: NDArray[np.float32]
    expected: NDArray[np.float32]
    gain: Flags
    vouched: Flags
    lit: Flags
    terms: dict[str, Integers]
    """Per pixel of each block: gradients "x" and "y", times four, and the residual "t"."""


class _Choice:
    def __init__(self, offset: Integers, cost: Integers) -> None:
        self.offset, self.cost = offset, cost

    def consider(self, offset: Integers, cost: Integers, where: Flags) -> None:
        better = where & (cost < self.cost)
        self.offset = np.where(better, offset, self.offset)
        self.cost = np.where(better, cost, self.cost)


def _from_parent(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """For each block of a grid, the value of the block that covers it on the coarser level."""
    return values.repeat(2, axis=-2).repeat(2, axis=-1)[..., : shape[0], : shape[1]]


def neighbours(values: NDArray[Any]) -> list[NDArray[Any]]:
    """Left, right, above and below. At an edge, a block stands in for its missing neighbour."""
    padded = np.pad(values, ((0, 0), (1, 1), (1, 1)), mode="edge")
    return [padded[:, 1:-1, :-2], padded[:, 1:-1, 2:], padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]]


def match(pair: Pair, parent: Flow, earlier: NDArray[np.float32] | None, radius: int) -> Matches:
    inherited = 2 * _from_parent(parent.vectors, pair.x.shape)
    vouched, lit = (_from_parent(flags, pair.x.shape) for flags in (parent.moving, parent.lit))
    expected = np.rint(inherited).astype(np.intp)
    v = _agree(pair, _search(pair, expected, lit, earlier, radius), lit)
    washed_out = lit & pair.washed_out()
    offset, tells, source = v.astype(np.float32), pair.inside(v) & ~washed_out, pair.source(v)
    both = (pair.blocks + source) * _each_pixel(tells)
    residual = (pair.blocks - source) * _each_pixel(tells)
    rest = pair.fit(0 * v, np.ones_like(lit))[0] - np.where(vouched, 0, _ROUNDING)
    weight = np.where(vouched, _JUMP, _SCAN)
    return Matches(
        offset=offset,
        expected=np.where(_apart(v, expected) & ~washed_out, offset, inherited),
        gain=tells & (pair.raw_sad(v) * weight < rest * _EXPECTED),
        vouched=vouched & ~washed_out,
        lit=lit,
        terms={
            "x": both[..., 1:-1, 2:] - both[..., 1:-1, :-2],
            "y": both[..., 2:, 1:-1] - both[..., :-2, 1:-1],
            "t": residual[..., 1:-1, 1:-1],
        },
    )


def _apart(a: Integers, b: Integers) -> Flags:
    return np.asarray((abs(a - b) > 1).any(axis=0))


def _search(
    pair: Pair, expected: Integers, lit: Flags, earlier: NDArray[np.float32] | None, radius: int
) -> Integers:
    sad, _ = pair.fit(expected, lit)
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
        best.consider(v, pair.fit(v, lit)[0] * _JUMP, unsettled & _apart(v, expected))

    scanned = unsettled & (best.cost > pair.fair * _EXPECTED) & (radius > 0)
    for y, x in np.ndindex(2 * radius + 1, 2 * radius + 1):
        v = np.array([x, y]).reshape(2, 1, 1) - radius
        best.consider(v, pair.raw_sad(v) * _SCAN, scanned & pair.inside(v))

    start = best.offset
    weight = np.where(_apart(start, expected), _JUMP, _STEP)
    _, light = pair.fit(start, lit)
    weight = np.where(light, weight * _RELIT // 4, weight)
    for step in np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]):
        v = start + step.reshape(2, 1, 1)
        best.consider(v, pair.raw_sad(v, light) * weight, unsettled & pair.inside(start))
    return best.offset


def _agree(pair: Pair, own: Integers, lit: Flags) -> Integers:
    around = neighbours(own)

    def cost(v: Integers) -> Integers:
        dissent = np.sum([_apart(v, other) for other in around], axis=0)
        return np.asarray(pair.fit(v, lit)[0] * (_EXPECTED + _DISSENT * dissent))

    best = _Choice(own, cost(own))
    for v in around:
        best.consider(v, cost(v), _apart(v, own))
    return best.offset
