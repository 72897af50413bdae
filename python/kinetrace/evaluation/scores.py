"""What an evaluation found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean, pstdev
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from kinetrace.evaluation.batch import LeftOut
from kinetrace.video import Clip


@dataclass(frozen=True)
class FoldScore:
    name: str
    accuracy: float
    train_clips: int
    test_clips: int
    train_seconds: float = 0.0
    test_seconds: float = 0.0


@dataclass(frozen=True)
class ClassScore:
    precision: float
    recall: float
    f1: float
    support: int
    """How many times a clip of the class was tested."""


@dataclass(frozen=True)
class ClipResult:
    """One test of one clip, by a model that was not trained on it."""

    clip: Clip
    group: str
    fold: str
    label: str
    predicted: str
    score: float


@dataclass(frozen=True)
class Evaluation:
    """Shares run from 0 to 1. Per-class figures and the confusion matrix pool all folds."""

    method: str
    protocol: str
    """How the clips were split, in words."""
    classes: list[str]
    folds: list[FoldScore]
    predictions: list[ClipResult]
    left_out: list[LeftOut]
    notes: list[str]
    extraction_seconds: float = 0.0
    """Wall-clock time to get every clip's features, from the video or from the cache."""
    peak_memory_bytes: int | None = None
    """The peak resident memory of the process, where it ran this method and nothing else."""
    importances: dict[str, float] = field(default_factory=dict)
    """`Recognizer.importances`, as the mean over folds, largest first."""

    @property
    def accuracy(self) -> float:
        """The mean over folds."""
        return fmean(fold.accuracy for fold in self.folds)

    @property
    def accuracy_std(self) -> float:
        """The standard deviation over folds."""
        return pstdev(fold.accuracy for fold in self.folds)

    @property
    def train_seconds(self) -> float:
        """Wall-clock time to train on extracted clips: the mean over folds."""
        return fmean(fold.train_seconds for fold in self.folds)

    @property
    def test_seconds(self) -> float:
        """Wall-clock time to label a fold's extracted test clips: the mean over folds."""
        return fmean(fold.test_seconds for fold in self.folds)

    @property
    def confusion(self) -> NDArray[np.int64]:
        """Counts with a row for each true class and a column for each predicted one."""
        return np.asarray(confusion_matrix(*self._outcomes(), labels=self.classes))

    @property
    def per_class(self) -> dict[str, ClassScore]:
        """Precision is 0 for a class that was never predicted."""
        columns = precision_recall_fscore_support(
            *self._outcomes(), labels=self.classes, average=None, zero_division=0
        )
        return {
            name: ClassScore(float(precision), float(recall), float(f1), int(support))
            for name, precision, recall, f1, support in zip(self.classes, *columns, strict=True)
        }

    def to_dict(self) -> dict[str, Any]:
        """Everything, as values that JSON can hold."""
        return {
            "accuracy": self.accuracy,
            "accuracy_std": self.accuracy_std,
            "method": self.method,
            "protocol": self.protocol,
            "folds": [asdict(fold) for fold in self.folds],
            "classes": self.classes,
            "per_class": {name: asdict(score) for name, score in self.per_class.items()},
            "confusion": self.confusion.tolist(),
            "importances": self.importances,
            "predictions": _flatten(self.predictions),
            "left_out": _flatten(self.left_out),
            "notes": self.notes,
            "extraction_seconds": self.extraction_seconds,
            "train_seconds": self.train_seconds,
            "test_seconds": self.test_seconds,
            "peak_memory_bytes": self.peak_memory_bytes,
        }

    def _outcomes(self) -> tuple[list[str], list[str]]:
        return [p.label for p in self.predictions], [p.predicted for p in self.predictions]


def _flatten(entries: Sequence[ClipResult | LeftOut]) -> list[dict[str, Any]]:
    return [
        {"path": str(entry.clip.path), "start": entry.clip.start, "end": entry.clip.end}
        | {name: value for name, value in vars(entry).items() if name != "clip"}
        for entry in entries
    ]
