"""The HEVC paper's random forest, with its out-of-bag selection of variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold

from kinetrace.classifiers.base import Classifier, TrainingSet
from kinetrace.classifiers.calibration import calibrate, clip_weights, held_out_groups
from kinetrace.classifiers.novelty import HeldOut, Novelty, Strictness
from kinetrace.classifiers.trees import Indices, Trees
from kinetrace.errors import ModelError
from kinetrace.results import Channel
from kinetrace.storage import Arrays, checked_array

TREES = 180
KEPT_IMPORTANCE = 0.9

_CALIBRATION_FOLDS, _CALIBRATION_TREES = 5, 60
# Added to each share of the votes, so that a class with none is unlikely and not impossible.
_LEAST_SHARE = 0.01
# The held-out clips helped to select the features, so they lie closer together than new ones will.
_STRICTNESS = Strictness(rate=0.01, variations=0.25)


@dataclass(frozen=True, eq=False)
class SelectingForest(Classifier):
    """A forest grown again on the features that hold 90% of a first forest's importance."""

    trees: Trees
    importances: NDArray[np.float64]
    """(features,): the first forest's mean loss of out-of-bag accuracy when each is shuffled."""
    sharpness: NDArray[np.float64]
    """(): the power that turns shares of the votes into probabilities. It changes no label."""
    class_weights: NDArray[np.float64]
    """(classes,): what a vote for each counts. Trees vote for a class as often as it was seen."""
    novelty: Novelty | None = None

    @classmethod
    def train(cls, data: TrainingSet, *, seed: int, jobs: int) -> Self:
        def grow(columns: Indices) -> Any:
            forest = RandomForestClassifier(TREES, random_state=seed, n_jobs=jobs)
            return forest.fit(data.features[:, columns], data.labels)

        importances = out_of_bag_importances(grow(np.arange(data.features.shape[1])), data, seed)
        kept = select_features(importances)
        trees = Trees.from_sklearn(grow(kept).estimators_, kept)
        weights = 1 / np.bincount(data.labels)
        held = _held_out_votes(data, kept, seed, jobs)
        sharpness = calibrate(np.log(held.scores + _LEAST_SHARE), data.labels[held.rows]).sharpness
        scale = _standardising(data.features, kept)
        novelty = Novelty.learn(data, held, scale, 1, _STRICTNESS)
        return cls(trees, importances, np.array(sharpness), weights, novelty)

    def probabilities(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        scores = np.log(self._votes(features) + _LEAST_SHARE)
        return np.asarray(softmax(self.sharpness.clip(0, 1000) * scores, axis=1))

    def familiarity(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        if not self.novelty:
            return super().familiarity(features)
        return self.novelty.familiarity(features, self._votes(features))

    def shares(self, channels: Sequence[Channel], names: Iterable[str]) -> dict[str, float]:
        return dict(zip(names, self.importances.clip(0).tolist(), strict=True))

    def to_arrays(self) -> Arrays:
        arrays = {**vars(self.trees), "importances": self.importances, "sharpness": self.sharpness}
        arrays["class_weights"] = self.class_weights
        return arrays | (self.novelty.to_arrays() if self.novelty else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays, *, features: int, classes: int) -> Self:
        # Releases up to 0.2.0 wrote no weights.
        arrays = {"class_weights": np.ones(classes)} | arrays
        weights = checked_array(arrays, "class_weights", np.float64, classes)
        if not ((weights > 1e-20) & (weights < 1e20)).all():
            raise ModelError("the model is damaged: its class weights are out of range")
        return cls(
            Trees.from_arrays(arrays, features=features, classes=classes),
            checked_array(arrays, "importances", np.float64, features),
            checked_array(arrays, "sharpness", np.float64),
            weights,
            Novelty.from_arrays(arrays, features=features, classes=classes),
        )

    def _votes(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        return _weighted(self.trees.mean_shares(features), self.class_weights)


def _weighted(shares: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    votes = shares * weights
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def _held_out_votes(data: TrainingSet, columns: Indices, seed: int, jobs: int) -> HeldOut:
    """From smaller forests on held-out groups. Out-of-bag clips have siblings in the bag."""
    values = data.features[:, columns]
    groups, scored = held_out_groups(data.labels, data.groups)
    shares = np.zeros((len(values), data.class_count))
    folds = GroupKFold(min(_CALIBRATION_FOLDS, len(np.unique(groups))))
    for train, test in folds.split(values, groups=groups):
        forest = RandomForestClassifier(_CALIBRATION_TREES, random_state=seed, n_jobs=jobs)
        forest.fit(values[train], data.labels[train]).set_params(n_jobs=1)  # for a fixed order
        weights = 1 / np.bincount(data.labels[train])[forest.classes_]
        votes = _weighted(forest.predict_proba(values[test]), weights)
        shares[np.ix_(test, forest.classes_)] = votes
    return HeldOut(np.flatnonzero(scored), shares[scored])


def _standardising(features: NDArray[np.float32], columns: Indices) -> NDArray[np.float32]:
    """Factors that give these columns equal shares of a variance of one, and the others none."""
    deviations, scale = features.std(axis=0), np.zeros(features.shape[1], np.float32)
    varying = columns[deviations[columns] > 1e-6]
    scale[varying] = 1 / (deviations[varying] * np.sqrt(len(varying)))
    return scale


def select_features(importances: NDArray[np.float64]) -> Indices:
    """The fewest features that hold 90% of the positive importance, or all if there is none."""
    ranked = np.argsort(-importances, kind="stable")
    running = np.cumsum(importances[ranked].clip(0))
    if running[-1] == 0:
        return np.arange(len(importances))
    return np.sort(ranked[: np.searchsorted(running, KEPT_IMPORTANCE * running[-1]) + 1])


def out_of_bag_importances(forest: Any, data: TrainingSet, seed: int) -> NDArray[np.float64]:
    """Breiman's permutation importance, from the clips that each tree was not grown on.

    Accuracy is balanced, or the features that find a rare class would count for little.
    """
    rng = np.random.default_rng(seed)
    clips, features = data.features.shape
    total, weights = np.zeros(features), clip_weights(data.labels)
    for estimator, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.setdiff1d(np.arange(clips), bag)
        if unseen.size:
            tree = Trees.from_sklearn([estimator], np.arange(features))
            total += _accuracy_losses(tree, data, unseen, weights[unseen], rng)
    return total / len(forest.estimators_)


def _accuracy_losses(
    tree: Trees,
    data: TrainingSet,
    clips: Indices,
    weights: NDArray[np.float64],
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Shuffling a feature changes only the clips whose path tests it, so only those walk again."""
    values, labels = data.features, data.labels[clips]
    count, width = len(clips), values.shape[1]
    votes = tree.shares.argmax(axis=1)
    visits: list[Indices] = [np.empty(0, np.intp)]

    def recorded(walkers: Indices, tested: Indices) -> NDArray[np.float32]:
        visits.append(walkers * width + tested)
        return values[clips[walkers], tested]

    right = votes[tree.descend(np.zeros(count, np.int32), recorded)] == labels
    row, shuffled = np.divmod(np.unique(np.concatenate(visits)), width)
    donor = clips[rng.integers(count, size=len(row))]

    def swapped(walkers: Indices, tested: Indices) -> NDArray[np.float32]:
        source = np.where(tested == shuffled[walkers], donor[walkers], clips[row[walkers]])
        return values[source, tested]

    still_right = votes[tree.descend(np.zeros(len(row), np.int32), swapped)] == labels[row]
    losses = weights[row] * (right[row].astype(float) - still_right)
    return np.bincount(shuffled, losses, width) / float(weights.sum())
