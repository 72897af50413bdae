"""A linear classifier that tunes and calibrates itself on held-out groups of its training set."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from kinetrace.classifiers import ridge
from kinetrace.classifiers.base import Classifier, TrainingSet
from kinetrace.storage import Arrays, checked_array

_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)


@dataclass(frozen=True, eq=False)
class LinearClassifier(Classifier):
    """Probabilities are `softmax(features @ weights + intercepts)`."""

    weights: NDArray[np.float32]
    intercepts: NDArray[np.float64]

    @classmethod
    def train(cls, data: TrainingSet, *, seed: int, jobs: int) -> Self:
        mean = data.features.mean(axis=0)
        features = data.features - mean
        scale = float(np.linalg.norm(features) / np.sqrt(len(features))) or 1.0
        features /= scale
        targets = np.eye(data.class_count)[data.labels]

        rows = np.random.default_rng(seed).permutation(len(features))[: ridge.EXACT_LIMIT]
        gram = (features[rows] @ features[rows].T).astype(np.float64)
        trials = {
            penalty: _calibrate(
                ridge.held_out_scores(gram, targets[rows], data.groups[rows], penalty),
                data.labels[rows],
            )
            for penalty in _PENALTIES
        }
        penalty = min(trials, key=trials.__getitem__)
        _, sharpness = trials[penalty]

        weights, intercepts = ridge.solve(features, targets, penalty)
        weights *= sharpness / scale
        return cls(weights, sharpness * intercepts - mean @ weights)

    def probabilities(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(softmax(features @ self.weights + self.intercepts, axis=1))

    def to_arrays(self) -> Arrays:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Arrays, *, features: int, classes: int) -> Self:
        return cls(
            checked_array(arrays, "weights", np.float32, features, classes),
            checked_array(arrays, "intercepts", np.float64, classes),
        )


def _calibrate(scores: ridge.Matrix, labels: NDArray[np.intp]) -> tuple[float, float]:
    """The least log loss of `softmax(sharpness * scores)`, and the sharpness that gives it."""
    clips, classes = scores.shape
    # As in Platt scaling, a few clips that all come out right do not justify certainty.
    doubt = 1 / (clips + 2)
    truth = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))
    best = minimize_scalar(
        lambda log: -(truth * log_softmax(np.exp(log) * scores, axis=1)).sum() / clips,
        bounds=(-2, 5),
        method="bounded",
    )
    return float(best.fun), float(np.exp(best.x))
