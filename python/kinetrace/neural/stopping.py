"""Choosing validation clips, the best epoch, and when to stop. Needs no torch."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kinetrace.neural.recipes import Plan

_SHARE = 0.15
_MOST = 0.35


def hold_out(labels: NDArray[np.intp], groups: NDArray[np.intp], seed: int) -> NDArray[np.bool_]:
    """Whole groups, to about 15% of the clips. Every class keeps at least half of its clips.

    None is held out if no group can be spared.
    """
    held = np.zeros(len(labels), np.bool_)
    spare = np.bincount(labels) // 2
    for group in np.random.default_rng(seed).permutation(np.unique(groups)):
        members = groups == group
        counts = np.bincount(labels[members], minlength=len(spare))
        if (counts <= spare).all() and (held | members).mean() <= _MOST:
            held |= members
            spare -= counts
            if held.mean() >= _SHARE:
                break
    return held


@dataclass
class History:
    """How training has gone. Epochs count from 1."""

    validation_clips: int
    epochs_run: int = 0
    best_epoch: int = 0
    losses: list[float] = field(default_factory=list)
    """The mean validation loss after each epoch."""
    bar: float = math.inf
    """An epoch with a loss below this becomes the best."""

    def add(self, losses: NDArray[np.float64], plan: Plan) -> None:
        """Note an epoch, given each validation clip's loss.

        The lowest loss on a few clips is mostly luck. So the default recipe prefers a later epoch
        unless it is over two standard errors worse than the lowest.
        """
        self.epochs_run += 1
        if not len(losses):
            self.best_epoch = self.epochs_run
            return
        loss = float(losses.mean())
        if loss < self.bar:
            self.best_epoch = self.epochs_run
        unjudged = _unjudged_epochs(plan)
        if self.epochs_run > unjudged and loss < min(self.losses[unjudged:], default=math.inf):
            error = float(losses.std()) / math.sqrt(len(losses))
            self.bar = loss if plan.as_paper else loss + 2 * error
        self.losses.append(loss)

    def finished(self, plan: Plan) -> bool:
        stale = plan.patience is not None and self.epochs_run - self.best_epoch >= plan.patience
        return stale or self.epochs_run >= plan.epochs


def _unjudged_epochs(plan: Plan) -> int:
    """The default recipe's loss swings while its rate is high, so its first half sets no bar."""
    return 0 if plan.as_paper else plan.epochs // 2
