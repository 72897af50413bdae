"""Choosing the channels' weights and the penalty by leaving out each training group in turn."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kinetrace.classifiers import ridge
from kinetrace.classifiers.base import TrainingSet
from kinetrace.classifiers.calibration import Balance, calibrate, held_out_groups
from kinetrace.classifiers.novelty import HeldOut

# Tuning costs the cube of the clips that it sees, so of many more than this it sees a sample.
MAX_CLIPS = 1000
_CALIBRATION_SHARE = 0.15

# Each setting moves along its ladder from the rung that `tune` starts it on.
_WEIGHTS = (0.0, 1 / 3, 1.0, 3.0, 10.0, 30.0)
_ODD_WEIGHTS = (0.0, 0.25, 1.0, 4.0, 16.0)
_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
_PASSES = 2
# A move must gain this much log likelihood, over all the held-out clips together.
# Less than this is mostly luck where a class has few clips.
_LEAST_GAIN = 2.0


@dataclass(frozen=True, eq=False)
class Tuning:
    shares: NDArray[np.float64]
    """For each channel, the factor on its Gram matrix."""
    penalty: float
    held: HeldOut


def tune(data: TrainingSet, mean: NDArray[np.float32], seed: int) -> Tuning:
    """`mean` is that of the features. An odd weight of zero amounts to training and testing on
    each clip and its mirror image, so the same search decides whether direction matters."""
    rows = _sample(data.labels, seed)
    labels = data.labels[rows]
    groups, scored = held_out_groups(labels, data.groups[rows])
    targets = np.eye(data.class_count)[labels]
    blocks = (data.features[rows, c.columns] - mean[c.columns] for c in data.channels)
    grams = np.array([block @ block.T for block in blocks])

    names, kind = np.unique([channel.name for channel in data.channels], return_inverse=True)
    odd = np.array([channel.odd for channel in data.channels])
    spread = np.trace(grams, axis1=1, axis2=2) / len(rows)
    spread_of_kind = np.bincount(kind, spread)[kind]
    unit = np.divide(1, spread_of_kind, np.zeros(len(kind)), where=spread_of_kind > 1e-10)
    ladders = [_ODD_WEIGHTS if odd.any() else (0.0,), *[_WEIGHTS] * len(names), _PENALTIES]

    def shares(rungs: tuple[int, ...]) -> NDArray[np.float64]:
        odd_weight, *weights, _ = (ladder[r] for ladder, r in zip(ladders, rungs, strict=True))
        raw = unit * np.array(weights)[kind] * np.where(odd, odd_weight, 1)
        return np.asarray(raw / (raw @ spread or 1))

    @cache
    def scores(rungs: tuple[int, ...]) -> ridge.Matrix:
        gram = np.tensordot(shares(rungs).astype(np.float32), grams, 1).astype(np.float64)
        return ridge.held_out_scores(gram, targets, groups, _PENALTIES[rungs[-1]])[scored]

    @cache
    def loss(rungs: tuple[int, ...]) -> float:
        balance = Balance.learn(scores(rungs), labels[scored], np.bincount(labels))
        return calibrate(balance(scores(rungs)), labels[scored]).loss

    best = (int(odd.any()), *[2] * len(names), 2)
    for axis in [*range(len(best))] * _PASSES:
        for step in (1, -1):
            while 0 <= best[axis] + step < len(ladders[axis]):
                moved = (*best[:axis], best[axis] + step, *best[axis + 1 :])
                if loss(moved) > loss(best) - _LEAST_GAIN:
                    break
                best = moved
    return Tuning(shares(best), _PENALTIES[best[-1]], HeldOut(rows[scored], scores(best)))


def calibration_split(data: TrainingSet, seed: int) -> tuple[NDArray[np.intp], int]:
    """An order for the clips, and how many of them to fit so as to calibrate on the rest.

    A model learns more from all the clips than from a sample, so the scores that `tune` finds
    on one would understate it. Where `tune` sees all, no clip is set aside.
    """
    count = len(data.labels)
    if _is_small(count):
        return np.arange(count), count
    groups, learnable = held_out_groups(data.labels, data.groups)
    turns = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    aside = turns <= np.quantile(turns[learnable], _CALIBRATION_SHARE)
    # A rare class may be in none of those groups, so each class gives its first group's clips too.
    firsts = np.full(data.class_count, turns.max())
    np.minimum.at(firsts, data.labels, turns)
    aside |= turns == firsts[data.labels]
    aside &= np.isin(data.labels, data.labels[~aside])
    return np.argsort(aside, kind="stable"), count - int(aside.sum())


def _is_small(clips: int) -> bool:
    return clips * (1 - _CALIBRATION_SHARE) <= MAX_CLIPS


def _sample(labels: NDArray[np.intp], seed: int) -> NDArray[np.intp]:
    """The classes take turns to give a random clip, so a rare one gives all that it has."""
    if _is_small(len(labels)):
        return np.arange(len(labels))
    by_class = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    turns = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.sort(by_class[np.argsort(turns, kind="stable")[:MAX_CLIPS]])
