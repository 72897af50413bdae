"""The sub-pixel half of the block search, in float32. Flows are (2, rows, columns): x, then y."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.reference.matching import Matches, from_parent, neighbours

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Flow:
    vectors: NDArray[np.float32]
    moving: NDArray[np.bool_]
    camera_moves: bool

    @classmethod
    def still(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.zeros((2, *shape), np.float32), np.zeros(shape, np.bool_), False)


def smooth(matches: Matches, parent: Flow, noise: float, rounds: int, judges_camera: bool) -> Flow:
    def centred(first: str, second: str) -> Floats:
        p, q = matches.terms[first], matches.terms[second]
        means = (p.sum(axis=(2, 3)) * q.sum(axis=(2, 3))).astype(np.float32) * (0.875 / 64)
        return np.asarray((p * q).sum(axis=(2, 3)).astype(np.float32) - means)

    xx, xy, yy = centred("x", "x") / 16, centred("x", "y") / 16, centred("y", "y") / 16
    xt, yt, tt = centred("x", "t") / 4, centred("y", "t") / 4, centred("t", "t")
    mean, half = (xx + yy) / 2, (xx - yy) / 2
    damping = 8 * noise + mean / 64
    step = _solve(xx + damping, xy, yy + damping, np.array([-xt, -yt])).clip(-1, 1)
    residual = np.maximum(tt + step[0] * xt + step[1] * yt, 0) + 64 * noise

    # The pictures say that a block's flow v should make [a b; b c] v equal `goal`.
    spread = np.sqrt(half * half + xy * xy)
    scale = 64 / (residual + 0.04 * mean)
    strong = np.maximum(mean + spread - 0.2 * residual, 0) * scale
    weak = np.maximum(mean - spread - 0.2 * residual, 0) * scale
    level, skew = (strong + weak) / 2, (strong - weak) / (2 * spread + 1)
    a, b, c = level + skew * half, skew * xy, level - skew * half
    vx, vy = matches.offset + step
    goal = np.array([a * vx + b * vy, b * vx + c * vy])
    nx, ny = vx.clip(-1, 1), vy.clip(-1, 1)
    moving = ((a * nx + b * ny) * nx + (b * nx + c * ny) * ny > 12) | matches.gain
    still = (weak > 20) & ~moving

    most_move = moving.sum() > max(np.float32(0.3) * moving.size, 2 * still.sum())
    camera_moves = judges_camera and (parent.camera_moves or bool(most_move))
    free = np.ones_like(moving)
    if judges_camera and not camera_moves:
        free = moving | (from_parent(parent.moving, moving.shape) & ~still)

    flow = _solve(a + 1, b, c + 1, goal + matches.expected) * free
    # 1 where the neighbour on that side exists.
    cells = np.indices(moving.shape)
    exists = [(other != cells).any(axis=0) for other in neighbours(cells)]
    for _ in range(rounds):
        pulls = [
            np.float32(6) * there / (0.35 + abs(flow - other).sum(axis=0))
            for there, other in zip(exists, neighbours(flow), strict=True)
        ]
        total = sum(pulls) + 0.125
        for _ in range(2):
            pulled = sum(p * other for p, other in zip(pulls, neighbours(flow), strict=True))
            flow = _solve(a + total, b, c + total, goal + (pulled + 0.125 * flow)) * free
    return Flow(flow.astype(np.float32, casting="no"), moving, camera_moves)


def _solve(a: Floats, b: Floats, c: Floats, right: Floats) -> Floats:
    """The v that makes [a b; b c] v equal `right`."""
    x, y = right
    return np.asarray(np.array([c * x - b * y, a * y - b * x]) * (1 / (a * c - b * b)))
