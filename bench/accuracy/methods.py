"""One method on one data set: accuracy, calibration, and the time to train and to predict."""

import tempfile
import time
from pathlib import Path

import av
import numpy as np

import kinetrace
from kinetrace import Recognizer
from kinetrace.evaluation import Evaluation

from ..results import Row
from ..speed import timing
from .protocols import JHMDB, Protocol, load_protocol

METHODS = ("growth", "hevc", "phases", "hevc+phases", "motion", "pretrained", "fusion")
PYAV, NO_CACHE, COLD_CACHE = "PyAV", "no cache", "cold cache"

_CALIBRATION_BINS = 10
_TIMED_CLIPS, _TIMED_CLIPS_FOR_TARGET, _TIMED_CLIPS_QUICK = 8, 150, 2
_ROUNDS = 3


def measure(method: str, dataset: str, quick: bool) -> list[Row]:
    protocol = load_protocol(dataset, quick)
    model = Recognizer(method, jobs=1)
    records = protocol.records(Recognizer(method))  # This stops at a clip that cannot be read.
    first = protocol.split()[0]
    start = time.perf_counter()
    protocol.fit(model, records, first)
    train_seconds = time.perf_counter() - start
    del records

    evaluation = kinetrace.evaluate(
        protocol.dataset,
        method,
        groups=protocol.groups,
        folds=protocol.folds,
        splits=protocol.splits,
    )
    count = _TIMED_CLIPS_FOR_TARGET if (method, dataset) == ("motion", JHMDB) else _TIMED_CLIPS
    paths = _sample(protocol, _TIMED_CLIPS_QUICK if quick else count)
    return [
        {
            "method": method,
            "dataset": dataset,
            "accuracy": evaluation.accuracy,
            "spread": evaluation.accuracy_std,
            "folds": [fold.accuracy for fold in evaluation.folds],
            "calibration_error": _calibration_error(evaluation),
            "train_clips": len(first.train),
            "train_seconds": train_seconds,
            "predict": _time_prediction(model, paths, 1 if quick else _ROUNDS),
        }
    ]


def _calibration_error(evaluation: Evaluation) -> float:
    """The gap between mean top score and share right in equal bins of score, averaged by clip."""
    scores = np.array([p.score for p in evaluation.predictions])
    right = np.array([p.predicted == p.label for p in evaluation.predictions])
    gaps, _ = np.histogram(scores.clip(0, 1), _CALIBRATION_BINS, (0, 1), weights=scores - right)
    return float(np.abs(gaps).sum() / len(scores))


def _sample(protocol: Protocol, count: int) -> list[Path]:
    clips = protocol.dataset.clips
    return [clips[i].path for i in np.random.default_rng(0).permutation(len(clips))[:count]]


def _time_prediction(model: Recognizer, paths: list[Path], rounds: int) -> Row:
    def with_cold_cache(_: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            model.set_params(cache=folder).predict(paths)

    contenders = {
        PYAV: lambda _: _decode(paths),
        NO_CACHE: lambda _: model.set_params(cache=False).predict(paths),
    }
    if model.method == "motion":
        contenders[COLD_CACHE] = with_cold_cache
    model.set_params(cache=False).predict(paths[:1])  # Imports and weights load here, untimed.
    (row,) = timing.measure(timing.Race(_decode(paths), contenders, threads=(1,)), rounds)
    return {"clips": len(paths), **row}


def _decode(paths: list[Path]) -> int:
    """Decodes on one thread, converts nothing, and counts the frames."""
    frames = 0
    for path in paths:
        with av.open(path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            frames += sum(1 for _ in container.decode(stream))
    return frames
