"""The sub-pixel half of the block search, in float32. Flows are (2, rows, columns): x, then y."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.reference.matching import Flow, Matches, neighbours

Floats = NDArray[np.floating[Any]]


def smooth(
    matches: Matches, parent: Flow, noise: float, rounds: int, pull: float, judges_camera: bool
) -> Flow:
    sums = {name: term.sum(axis=(2, 3)) for name, term in matches.terms.items()}

    def centred(first: str, second: str) -> Floats:
        p, q = matches.terms[first], matches.terms[second]
        means = (sums[first] * sums[second]).astype(np.float32) / 64
        return np.asarray((p * q).sum(axis=(2, 3)).astype(np.float32) - means)

    xx, xy, yy = centred("x", "x") / 16, centred("x", "y") / 16, centred("y", "y") / 16
    xt, yt, tt = centred("x", "t") / 4, centred("y", "t") / 4, centred("t", "t")
    mean, half = (xx + yy) / 2, (xx - yy) / 2
    damping = 8 * noise + mean / 64
    step = _solve(xx + damping, xy, yy + damping, np.array([-xt, -yt])).clip(-1, 1)
    residual = np.maximum(tt + step[0] * xt + step[1] * yt, 0) + 64 * noise

    x, y, t = (sums[name].astype(np.float32) for name in "xyt")
    light = t + (step[0] * x + step[1] * y) / 4
    share = np.where(matches.lit, np.float32(0.1), np.float32(1))
    blank = ~np.any([*matches.terms.values()], axis=(0, 3, 4))
    lit = (light * light / 64 > share * residual) | (blank & matches.lit)

    # The pictures say that a block's flow v should make [a b; b c] v equal `goal`.
    spread = np.sqrt(half * half + xy * xy)
    scale = 64 / (residual + 0.04 * mean)
    strong = np.maximum(mean + spread - 0.18 * residual, 0) * scale
    weak = np.maximum(mean - spread - 0.18 * residual, 0) * scale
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
        free = moving | (matches.vouched & ~still)

    flow = _solve(a + 1, b, c + 1, goal + matches.expected) * free
    # 1 where the neighbour on that side exists.
    cells = np.indices(moving.shape)
    exists = [(other != cells).any(axis=0) for other in neighbours(cells)]
    for _ in range(rounds):
        pulls = [
            np.float32(pull) * there / (0.4 + abs(flow - other).sum(axis=0))
            for there, other in zip(exists, neighbours(flow), strict=True)
        ]
        total = sum(pulls) + 0.125
        for _ in range(2):
            pulled = sum(p * other for p, other in zip(pulls, neighbours(flow), strict=True))
            flow = _solve(a + total, b, c + total, goal + (pulled + 0.125 * flow)) * free
    return Flow(flow.astype(np.float32, casting="no"), moving, lit, camera_moves)


def _solve(a: Floats, b: Floats, c: Floats, right: Floats) -> Floats:
    """The v that makes [a b; b c] v equal `right`."""
    x, y = right
    return np.asarray(np.array([c * x - b * y, a * y - b * x]) * (1 / (a * c - b * b)))
