"""What a model needs of a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinetrace.results import Channel
from kinetrace.storage import Arrays, FeatureCache

Rows = NDArray[np.float32]
"""(clips, features)"""
Inputs = TypeVar("Inputs")
"""What the features give for several clips: `Rows`, or for a network their sequences."""
Progress = Callable[[str, int], Callable[[], object]]
"""Takes a stage's name and its number of steps, and gives what to call after each step."""


@dataclass(frozen=True, eq=False)
class TrainingSet(Generic[Inputs]):
    features: Inputs
    labels: NDArray[np.intp]
    """(clips,): class numbers. Every number up to the greatest occurs."""
    groups: NDArray[np.intp]
    """(clips,): clips with one number share a person or source video."""
    channels: Sequence[Channel] = (Channel("all", slice(None)),)

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Setup:
    """All that a classifier is told, apart from its clips."""

    method: str = ""
    """`FEATURES:CLASSIFIER`"""
    shape: tuple[int, ...] = ()
    """Of one clip's input: (features,), or for a network (frames, ...)."""
    classes: int = 2
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What the user chose for some of the classifier's `setting_names`."""
    seed: int = 0
    jobs: int = 1
    device: str = "auto"
    cache: FeatureCache | None = None
    progress: Progress | None = None


class Scores(NamedTuple):
    probabilities: NDArray[np.float64]
    """(clips, classes), each row summing to one."""
    familiarity: NDArray[np.float64]
    """(clips,): below 0 for a clip unlike any class, and infinite where that cannot be told."""


class Classifier(ABC, Generic[Inputs]):
    """A trained classifier. It never changes, so threads can share it."""

    setting_names: ClassVar[tuple[str, ...]] = ()

    missed: frozenset[int] = frozenset()
    """The training clips that it named wrongly while they were held out, if it knows. Not saved."""

    @classmethod
    def check(cls, setup: Setup) -> None:
        """Raise for a bad setting or a missing extra, before any video is read."""

    @classmethod
    @abstractmethod
    def train(cls, data: TrainingSet[Inputs], setup: Setup) -> Self: ...

    @abstractmethod
    def score(self, features: Inputs) -> Scores: ...

    def on(self, device: str, jobs: int | None) -> Self:
        """The same classifier, to run on this device and this many threads if it has a choice."""
        return self

    def settings(self) -> dict[str, Any]:
        """The value that each of `setting_names` had in training."""
        return {}

    def shares(self, channels: Sequence[Channel], names: Iterable[str]) -> dict[str, float]:
        """How much each channel or named feature counts, if that is known. None is negative."""
        return {}

    def describe(self, channels: Sequence[Channel]) -> dict[str, Any]:
        """What training chose, as plain values for the model's header."""
        return {}

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def restore(cls, arrays: Arrays, header: Mapping[str, Any], setup: Setup) -> Self:
        """Undoes `to_arrays` and `describe`, or raises `ModelError` if they are not sound."""


def softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Probabilities from (clips, classes) scores."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
