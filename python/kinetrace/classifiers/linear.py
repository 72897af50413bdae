"""A linear classifier that tunes and calibrates itself on held-out groups of its training set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from kinetrace.classifiers import ridge
from kinetrace.classifiers.base import Classifier, TrainingSet
from kinetrace.classifiers.calibration import Balance, calibrate
from kinetrace.classifiers.novelty import HeldOut, Novelty, Strictness
from kinetrace.classifiers.tuning import calibration_split, tune
from kinetrace.errors import ModelError
from kinetrace.results import Channel
from kinetrace.storage import Arrays, checked_array

_STRICTNESS = Strictness(rate=0.04, variations=0.6)


@dataclass(frozen=True, eq=False)
class LinearClassifier(Classifier):
    """Probabilities are `softmax(features @ weights + intercepts)`."""

    weights: NDArray[np.float32]
    intercepts: NDArray[np.float64]
    channel_weights: NDArray[np.float64]
    """(channels,): each one's share of the variance that the model was fitted to."""
    novelty: Novelty | None = None

    @classmethod
    def train(cls, data: TrainingSet, *, seed: int, jobs: int) -> Self:
        mean = data.features.mean(axis=0)
        tuning = tune(data, mean, seed)
        scale = np.zeros_like(mean)
        for channel, share in zip(data.channels, tuning.shares, strict=True):
            scale[channel.columns] = np.sqrt(share)
        order, fitted = calibration_split(data, seed)
        features, labels = data.features[order], data.labels[order]
        features -= mean
        features *= scale
        variance = np.einsum("ij,ij->j", features, features).astype(np.float64)
        by_channel = np.array([variance[channel.columns].sum() for channel in data.channels])

        targets = np.eye(data.class_count)[labels]
        held = tuning.held
        solutions = ridge.solve(features, targets, tuning.penalty, sorted({fitted, len(labels)}))
        if fitted < len(labels):
            weights, intercepts = solutions[0]
            held = HeldOut(order[fitted:], features[fitted:] @ weights + intercepts)
        balance = Balance.learn(held.scores, data.labels[held.rows], np.bincount(labels))
        held = HeldOut(held.rows, balance(held.scores))
        sharpness = calibrate(held.scores, data.labels[held.rows]).sharpness
        weights, intercepts = solutions[-1]
        weights *= sharpness * balance.gains * scale[:, np.newaxis]
        intercepts = sharpness * balance(intercepts) - mean @ weights
        del features
        novelty = Novelty.learn(data, held, scale, sharpness, _STRICTNESS)
        return cls(weights, intercepts, by_channel / (by_channel.sum() or 1), novelty)

    def probabilities(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(softmax(features @ self.weights + self.intercepts, axis=1))

    def familiarity(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        if not self.novelty:
            return super().familiarity(features)
        return self.novelty.familiarity(features, features @ self.weights + self.intercepts)

    def shares(self, channels: Sequence[Channel], names: Iterable[str] = ()) -> dict[str, float]:
        weights = dict.fromkeys((channel.name for channel in channels), 0.0)
        for channel, weight in zip(channels, self.channel_weights.tolist(), strict=False):
            weights[channel.name] += weight
        return weights

    def describe(self, channels: Sequence[Channel]) -> dict[str, Any]:
        weights = self.shares(channels)
        return {"channel_weights": {name: round(weight, 3) for name, weight in weights.items()}}

    def to_arrays(self) -> Arrays:
        arrays = {name: array for name, array in vars(self).items() if name != "novelty"}
        return arrays | (self.novelty.to_arrays() if self.novelty else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays, *, features: int, classes: int) -> Self:
        model = cls(
            checked_array(arrays, "weights", np.float32, features, classes),
            checked_array(arrays, "intercepts", np.float64, classes),
            checked_array(arrays, "channel_weights", np.float64, None),
            Novelty.from_arrays(arrays, features=features, classes=classes),
        )
        if max(float(np.abs(array).max()) for array in model.to_arrays().values()) > 1e20:
            raise ModelError("the model is damaged: its weights are too large")
        return model
