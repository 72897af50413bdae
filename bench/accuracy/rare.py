"""Whether a class of which there are few training clips is found in unseen source videos."""

import numpy as np

import kinetrace
from kinetrace import Recognizer
from kinetrace.datasets import Fold

from ..data import data_files
from ..results import Row
from .protocols import Protocol

RARE, TAUGHT = "fight", 10
_DRAWS = 100
_TEST_SOURCES = 9


def measure(quick: bool) -> list[Row]:
    """A row for each random draw of the test sources, and of the fights to train on."""
    protocol = Protocol(kinetrace.load_dataset(data_files("fights/clips.csv")[0]))
    records = protocol.records(Recognizer())
    rare, sources = np.array(protocol.dataset.labels) == RARE, np.array(protocol.dataset.groups)
    rows = []
    for seed in range(1 if quick else _DRAWS):
        random = np.random.default_rng(seed)
        tested = np.isin(sources, random.permutation(np.unique(sources))[:_TEST_SOURCES])
        few = random.choice(np.flatnonzero(~tested & rare), TAUGHT, replace=False)
        train, test = np.r_[few, np.flatnonzero(~tested & ~rare)], np.flatnonzero(tested)
        model = protocol.fit(Recognizer(), records, Fold("", train.tolist(), test.tolist()))
        answers = model.recognize([records[i] for i in test])
        named = np.array([answer.label == RARE for answer in answers])
        found, false = (float(named[side].mean()) for side in (rare[test], ~rare[test]))
        rows.append({"seed": seed, "found": found, "false": false})
    return rows


def percents(rows: list[Row], key: str) -> list[float]:
    return [100 * row[key] for row in rows]
