"""Turning scores on held-out clips into probabilities that mean what they say."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


class Calibration(NamedTuple):
    loss: float
    """The mean log loss of `softmax(sharpness * scores)`."""
    sharpness: float


def calibrate(scores: NDArray[np.float64], labels: NDArray[np.intp]) -> Calibration:
    """The sharpness with the least log loss."""
    clips, classes = scores.shape
    # As in Platt scaling, a few clips that all come out right do not justify certainty.
    doubt = 1 / (clips + 2)
    truth = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))
    best = minimize_scalar(
        lambda log: -(truth * log_softmax(np.exp(log) * scores, axis=1)).sum() / clips,
        bounds=(-2, 5),
        method="bounded",
        options={"xatol": 1e-3},
    )
    return Calibration(float(best.fun), float(np.exp(best.x)))


def sharpness_by_class(
    scores: NDArray[np.float64], labels: NDArray[np.intp], counts: NDArray[np.intp]
) -> NDArray[np.float64]:
    """A factor on each class's score, given how many clips taught each.

    Ridge regression shrinks the scores of a class with few clips the most. They are raised by the
    power of its rarity that has the least log loss.
    """
    gains = [(counts.mean() / counts) ** power for power in (0, 0.25, 0.5, 0.75)]
    trials = [calibrate(scores * gain, labels) for gain in gains]
    best = min(range(len(gains)), key=trials.__getitem__)
    return np.asarray(gains[best] * trials[best].sharpness)


def held_out_groups(
    labels: NDArray[np.intp], groups: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The groups to hold out, and the clips whose class is still there to learn when theirs is.

    Where that is under half of the clips, as with a single recording, each is held out alone.
    """
    for candidate in (groups, np.arange(len(labels))):
        classes_by_group = np.unique([labels, candidate], axis=1)[0]
        learnable = np.bincount(classes_by_group)[labels] > 1
        if learnable.mean() >= 0.5:
            return candidate, learnable
    return candidate, np.ones(len(labels), np.bool_)
