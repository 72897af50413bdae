"""What a `Recognizer` needs of a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.results import Channel
from kinetrace.storage import Arrays


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: NDArray[np.float32]
    """(clips, features)"""
    labels: NDArray[np.intp]
    """(clips,): class numbers. Every number up to the greatest occurs."""
    groups: NDArray[np.intp]
    """(clips,): clips with one number share a person or source video."""
    channels: Sequence[Channel] = (Channel("all", slice(None)),)

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1


class Classifier(ABC):
    """A trained classifier, which is no more than its arrays."""

    @classmethod
    @abstractmethod
    def train(cls, data: TrainingSet, *, seed: int, jobs: int) -> Self: ...

    @abstractmethod
    def probabilities(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """(clips, classes), each row summing to one."""

    def familiarity(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """(clips,): below 0 for a clip unlike any class, and infinite where it cannot tell."""
        return np.full(len(features), np.inf)

    @abstractmethod
    def shares(self, channels: Sequence[Channel], names: Iterable[str]) -> dict[str, float]:
        """How much each channel or named feature counts. None is negative."""

    def describe(self, channels: Sequence[Channel]) -> dict[str, Any]:
        """What training chose, as plain values."""
        return {}

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays, *, features: int, classes: int) -> Self:
        """Raises `ModelError` unless the arrays make a sound classifier of these dimensions."""
