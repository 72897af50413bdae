"""One method on one data set: the time to train and to predict. This needs an idle machine."""

import tempfile
import time
from pathlib import Path

import av
import numpy as np

from kinetrace import Recognizer

from ..results import Row
from ..speed import timing
from .protocols import Protocol, load_protocol

PYAV, NO_CACHE, COLD_CACHE = "PyAV", "no cache", "cold cache"

# Clips and rounds. An encoder takes up to a second a clip, so those methods get few.
_FOR_FAST, _FOR_SLOW, _FOR_QUICK = (20, 3), (4, 1), (2, 1)
_FAST = ("growth", "motion", "stream", "stream-variables")


def measure(method: str, dataset: str, quick: bool) -> list[Row]:
    protocol = load_protocol(dataset, quick)
    model = Recognizer(method, jobs=1)
    records = protocol.records(Recognizer(method))  # This stops at a clip that cannot be read.
    first = protocol.split()[0]
    start = time.perf_counter()
    protocol.fit(model, records, first)
    train_seconds = time.perf_counter() - start
    del records

    count, rounds = _FOR_QUICK if quick else _FOR_FAST if method in _FAST else _FOR_SLOW
    return [
        {
            "method": method,
            "dataset": dataset,
            "train_clips": len(first.train),
            "train_seconds": train_seconds,
            "predict": _time_prediction(model, sample(protocol, count), rounds),
        }
    ]


def sample(protocol: Protocol, count: int) -> list[Path]:
    """Of the first fold's test clips, as a model may be quicker with those that it learned."""
    clips, test = protocol.dataset.clips, protocol.split()[0].test
    return [clips[i].path for i in np.random.default_rng(0).permutation(test)[:count]]


def _time_prediction(model: Recognizer, paths: list[Path], rounds: int) -> Row:
    def with_cold_cache(_: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            model.set_params(cache=folder).predict(paths)

    contenders = {
        PYAV: lambda _: decode(paths),
        NO_CACHE: lambda _: model.set_params(cache=False).predict(paths),
    }
    if model.method == "motion":
        contenders[COLD_CACHE] = with_cold_cache
    model.set_params(cache=False).predict(paths[:1])  # Imports and weights load here, untimed.
    (row,) = timing.measure(timing.Race(decode(paths), contenders, threads=(1,)), rounds)
    return {"clips": len(paths), **row}


def decode(paths: list[Path]) -> int:
    """Decodes on one thread, converts nothing, and counts the frames."""
    frames = 0
    for path in paths:
        with av.open(path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            frames += sum(1 for _ in container.decode(stream))
    return frames
