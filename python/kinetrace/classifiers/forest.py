"""The HEVC paper's random forest, with its out-of-bag selection of variables."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from kinetrace.classifiers.base import Classifier, TrainingSet
from kinetrace.classifiers.trees import Indices, Trees
from kinetrace.storage import Arrays, checked_array

TREES = 180
KEPT_IMPORTANCE = 0.9


@dataclass(frozen=True, eq=False)
class SelectingForest(Classifier):
    """A forest grown again on the features that hold 90% of a first forest's importance."""

    trees: Trees
    importances: NDArray[np.float64]
    """(features,): the first forest's mean loss of out-of-bag accuracy when each is shuffled."""

    @classmethod
    def train(cls, data: TrainingSet, *, seed: int, jobs: int) -> Self:
        def grow(columns: Indices) -> Any:
            forest = RandomForestClassifier(TREES, random_state=seed, n_jobs=jobs)
            return forest.fit(data.features[:, columns], data.labels)

        importances = out_of_bag_importances(grow(np.arange(data.features.shape[1])), data, seed)
        kept = select_features(importances)
        return cls(Trees.from_sklearn(grow(kept).estimators_, kept), importances)

    def probabilities(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        return self.trees.mean_shares(features)

    def to_arrays(self) -> Arrays:
        return {**vars(self.trees), "importances": self.importances}

    @classmethod
    def from_arrays(cls, arrays: Arrays, *, features: int, classes: int) -> Self:
        return cls(
            Trees.from_arrays(arrays, features=features, classes=classes),
            checked_array(arrays, "importances", np.float64, features),
        )


def select_features(importances: NDArray[np.float64]) -> Indices:
    """The fewest features that hold 90% of the positive importance, or all if there is none."""
    ranked = np.argsort(-importances, kind="stable")
    running = np.cumsum(importances[ranked].clip(0))
    if running[-1] == 0:
        return np.arange(len(importances))
    return np.sort(ranked[: np.searchsorted(running, KEPT_IMPORTANCE * running[-1]) + 1])


def out_of_bag_importances(forest: Any, data: TrainingSet, seed: int) -> NDArray[np.float64]:
    """Breiman's permutation importance, from the clips that each tree was not grown on."""
    rng = np.random.default_rng(seed)
    clips, features = data.features.shape
    total = np.zeros(features)
    for estimator, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.setdiff1d(np.arange(clips), bag)
        if unseen.size:
            tree = Trees.from_sklearn([estimator], np.arange(features))
            total += _accuracy_losses(tree, data, unseen, rng)
    return total / len(forest.estimators_)


def _accuracy_losses(
    tree: Trees, data: TrainingSet, clips: Indices, rng: np.random.Generator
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
    return np.bincount(shuffled, right[row].astype(float) - still_right, width) / count
