"""Dividing a shot where its action changes."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from kinetrace.scanning.events import Ongoing
from kinetrace.scanning.spans import Span
from kinetrace.scanning.windows import STEPS

# In windows: by how much a change of action must explain the verdicts better. The windows that
# straddle a change are unreliable, and two changes cost more than they could gain.
_CHANGE_COST = 0.4


def split_actions(steps: Iterable[Span], window: float) -> Iterator[Span | Ongoing]:
    """Joins the steps that show one action. `window` is in seconds."""
    action, current = None, None
    for state, step in _decide(steps, _CHANGE_COST * window):
        if action and state != current:
            yield action
            action = None
        action, current = action + step if action else step, state
        if action.seconds >= window:
            yield Ongoing(action)
    if action:
        yield action


def _decide(steps: Iterable[Span], cost: float) -> Iterator[tuple[int, Span]]:
    """The Viterbi algorithm, which settles each step once it has seen a window's more."""
    totals: NDArray[np.float64] = np.zeros(1)
    waiting: deque[tuple[Span, NDArray[np.intp]]] = deque()

    def settle() -> tuple[int, Span]:
        state = int(totals.argmax())
        for _, came_from in list(waiting)[:0:-1]:
            state = int(came_from[state])
        return state, waiting.popleft()[0]

    for step in steps:
        gains = _gains(step)
        stays = totals >= totals.max() - cost
        waiting.append((step, np.where(stays, np.arange(len(gains)), totals.argmax())))
        totals = np.maximum(totals - totals.max(), -cost) + gains
        if len(waiting) > STEPS:
            yield settle()
    while waiting:
        yield settle()


def _gains(step: Span) -> NDArray[np.float64]:
    """The step's seconds, shared out among the classes and, last, none of them."""
    known = (1 + np.tanh(step.familiarity / (step.judged or 1))) / 2
    return np.append(known * step.probabilities, (1 - known) * step.judged)
