"""One method on one data set: accuracy and calibration."""

import numpy as np

import kinetrace
from kinetrace.evaluation import Evaluation

from ..results import Row
from .protocols import DATASETS, JHMDB, JHMDB_HEVC, UCF4, load_protocol

METHODS = {
    **dict.fromkeys(("growth", "hevc", "phases", "hevc+phases", "motion"), DATASETS),
    "stream": (*DATASETS, JHMDB_HEVC),
    "stream-variables": (UCF4, JHMDB, JHMDB_HEVC),
    **dict.fromkeys(("pretrained", "fusion"), DATASETS),
}
"""Each method, and the data sets that it is run on."""

_CALIBRATION_BINS = 10


def measure(method: str, dataset: str, quick: bool) -> list[Row]:
    protocol = load_protocol(dataset, quick)
    evaluation = kinetrace.evaluate(
        protocol.dataset,
        method,
        groups=protocol.groups,
        folds=protocol.folds,
        splits=protocol.splits,
    )
    return [
        {
            "method": method,
            "dataset": dataset,
            "accuracy": evaluation.accuracy,
            "spread": evaluation.accuracy_std,
            "folds": [fold.accuracy for fold in evaluation.folds],
            "calibration_error": _calibration_error(evaluation),
        }
    ]


def _calibration_error(evaluation: Evaluation) -> float:
    """The gap between mean top score and share right in equal bins of score, averaged by clip."""
    scores = np.array([p.score for p in evaluation.predictions])
    right = np.array([p.predicted == p.label for p in evaluation.predictions])
    gaps, _ = np.histogram(scores.clip(0, 1), _CALIBRATION_BINS, (0, 1), weights=scores - right)
    return float(np.abs(gaps).sum() / len(scores))
