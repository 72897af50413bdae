"""The HEVC paper's Table 2: the CPU time to train a forest and an LSTM on JHMDB's first split."""

import time
from collections.abc import Callable

import numpy as np

from kinetrace import Recognizer

from ..accuracy.protocols import JHMDB, load_protocol
from ..results import Row

FEATURES = ("hevc", "phases")
PAPER_EPOCHS = 100

_TIMED_EPOCHS = 3
_TIMED_CLIPS = 96  # whole batches


def measure(features: str, quick: bool) -> list[Row]:
    protocol = load_protocol(JHMDB, quick)
    fold = protocol.split()[0]
    forest = Recognizer(f"{features}:forest", jobs=1)
    records = protocol.records(forest)
    start = time.process_time()
    protocol.fit(forest, records, fold)
    forest_seconds = time.process_time() - start

    settings = {"recipe": "paper", "epochs": _TIMED_EPOCHS} | ({"width": 8} if quick else {})
    lstm = Recognizer(f"{features}:lstm", settings=settings, jobs=1, device="cpu")
    sample = np.random.default_rng(0).permutation(fold.train)[:_TIMED_CLIPS]
    columns = protocol.records(lstm), protocol.dataset.labels
    lstm.set_params(cache=False)  # so that no time goes to checkpoints, or is saved by one
    ends: list[float] = []

    def progress(stage: str, steps: int) -> Callable[[], object]:
        return lambda: ends.append(time.process_time())

    lstm.fit(*([column[index] for index in sample] for column in columns), progress=progress)
    return [
        {
            "features": features,
            "train_clips": len(fold.train),
            "forest_seconds": forest_seconds,
            "lstm_clips": len(sample),
            "lstm_epochs": _TIMED_EPOCHS - 1,
            # The first epoch only warms up.
            "lstm_epoch_seconds": (ends[-1] - ends[0]) / (_TIMED_EPOCHS - 1),
        }
    ]
