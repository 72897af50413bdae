"""Dividing a shot where its action changes."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from kinetrace.scanning.events import Ongoing
from kinetrace.scanning.spans import Span
from kinetrace.scanning.windows import STEPS

# In windows: by how much a change of action must explain the verdicts better. A change to unknown
# costs double, as the windows that straddle a change are like neither action.
_CHANGE_COST = 0.4
# A part of a shot must be this unlike the classes to be set apart as unknown.
_EVEN_ODDS = 0.2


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
        states = np.arange(len(gains))
        changed = totals.max() - np.where(states == states[-1], 2 * cost, cost)
        waiting.append((step, np.where(totals >= changed, states, totals.argmax())))
        totals = np.maximum(totals, changed) + gains
        if len(waiting) > STEPS:
            yield settle()
    while waiting:
        yield settle()


def _gains(step: Span) -> NDArray[np.float64]:
    """The step's seconds, shared out among the classes and, last, none of them."""
    known = step.odds / (step.odds + _EVEN_ODDS * step.judged or 1)
    return np.append(known * step.probabilities, (1 - known) * step.judged)
