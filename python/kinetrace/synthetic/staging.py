"""Where a figure goes and which way it faces, as it does one action after another."""

import math
from dataclasses import dataclass

import numpy as np

from kinetrace.synthetic.actions import Action, Floats, Pose
from kinetrace.synthetic.body import Body

_EASE = 0.25  # seconds to start, stop or turn
_REACH = 0.7  # metres that a figure takes up on either side


@dataclass(frozen=True)
class Move:
    """One action, from standing to standing. Places are metres right of the picture's middle."""

    action: Action
    seconds: float
    tempo: float  # cycles a second
    vigour: float
    route: Floats  # where it starts, turns round and ends
    facing: float  # its heading beforehand
    turn: float  # its heading if it stays in place

    def pose(self, times: Floats) -> Pose:
        share = _smooth(np.minimum(times, self.seconds - times) / _EASE)
        phase = 2 * np.pi * self.tempo * times
        return self.action.pose(phase[:, None], self.vigour).eased(share[:, None])

    def place(self, times: Floats) -> Floats:
        along = np.concatenate([[0], np.cumsum(np.abs(np.diff(self.route)))])
        return np.asarray(np.interp(times / self.seconds * along[-1], along, self.route))

    def heading(self, times: Floats) -> Floats:
        before, wanted = self.facing, np.full_like(times, self.turn)
        if self.action.stride:
            around = (times[:, None] + np.linspace(-_EASE, _EASE, 9) / 2).clip(0, self.seconds)
            steps = np.diff(self.place(around))
            wanted = np.pi / 2 * steps.sum(axis=1) / np.abs(steps).sum(axis=1)
        return before + _smooth(times / min(_EASE, self.seconds)) * (wanted - before)


def stage(
    steps: list[tuple[Action, float]], body: Body, half_width: float, rng: np.random.Generator
) -> list[Move]:
    """The moves for a view that reaches `half_width` metres to either side.

    A figure that travels turns round at the sides. It is out of view between two actions only if
    both take it far enough, and likewise before the first and after the last.
    """
    inside, outside = half_width - _REACH, half_width + _REACH / 2
    paces = [
        (action.cycles_per_second * body.tempo, body.vigour) * rng.uniform(0.94, 1.06, 2)
        for action, _ in steps
    ]
    lengths = [
        seconds * action.stride * pace.prod() * body.height
        for (action, seconds), pace in zip(steps, paces, strict=True)
    ]
    side = rng.choice([-1, 1])
    place = side * (outside if lengths[0] >= outside else rng.uniform(0, 0.4) * half_width)
    heading, moves = 0.0, []
    for (action, seconds), pace, length, following in zip(
        steps, paces, lengths, [*lengths[1:], math.inf], strict=True
    ):
        route = np.array([place, place])
        if length:
            leaves = length >= abs(place) + outside and following >= outside
            route = _route(abs(place), length, inside, outside if leaves else None)
            route *= math.copysign(1, place)
        turn = math.copysign(np.radians(rng.uniform(*action.turn)), -place)
        moves.append(Move(action, seconds, pace[0], pace[1], route, heading, turn))
        place, heading = route[-1], moves[-1].heading(np.array([seconds]))[0]
    return moves


def _route(start: float, length: float, inside: float, exit_at: float | None) -> Floats:
    """Leftward from `start`, then to and fro within `inside` of the middle, `length` in all."""
    if exit_at is None:
        turns = max(0, math.ceil((length - start - inside) / (2 * inside)))
        reach, end = inside, length - start - 2 * inside * turns
    else:
        turns = max(1, math.ceil((length - start - exit_at) / (2 * inside)))
        reach, end = (length - start - exit_at) / (2 * turns), exit_at
    signs = -((-1.0) ** np.arange(turns + 1))
    return np.concatenate([[start], signs[:-1] * reach, signs[-1:] * end])


def _smooth(share: Floats) -> Floats:
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)
