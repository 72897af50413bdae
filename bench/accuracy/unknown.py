"""How often a class that was left out of training is unknown, and how often the others are."""

from collections import Counter
from dataclasses import replace

from kinetrace import Recognizer

from ..results import Row
from .protocols import UCF4, WEIZMANN, load_protocol

DATASETS = (WEIZMANN, UCF4)


def measure(name: str, quick: bool) -> list[Row]:
    """A row for each class. It is left out of each fold's training clips in turn."""
    # A quick protocol has two classes, and one cannot be trained on.
    protocol = load_protocol(name, quick, classes=3)
    labels, records = protocol.dataset.labels, protocol.records(Recognizer())
    rows = []
    for absent in protocol.dataset.classes:
        counts: Counter[str] = Counter()
        for fold in protocol.split()[: 1 if quick else None]:
            taught = replace(fold, train=[i for i in fold.train if labels[i] != absent])
            model = protocol.fit(Recognizer(), records, taught)
            answers = model.recognize([records[i] for i in fold.test])
            for index, answer in zip(fold.test, answers, strict=True):
                side = "new" if labels[index] == absent else "known"
                counts[side] += 1
                counts[f"{side}_unknown"] += answer.cause is not None
                counts["right"] += answer.label == labels[index]
                counts["right_if_named"] += answer.nearest == labels[index]
        rows.append({"dataset": name, "left_out": absent, **dict(sorted(counts.items()))})
    return rows


def percent(rows: list[Row], part: str, whole: str) -> float:
    return float(100 * sum(row[part] for row in rows) / sum(row[whole] for row in rows))
