"""What each channel of `motion` adds: the accuracy with it alone, and with all but it."""

from dataclasses import replace
from statistics import fmean

from kinetrace import Recognizer, features

from ..results import Row
from .protocols import load_protocol

_FOLDS = 3  # in place of the protocol's own, as each fold is trained twice for every channel


def measure(dataset: str, quick: bool) -> list[Row]:
    protocol = load_protocol(dataset, quick)
    folds = protocol.split()[:1] if protocol.splits else replace(protocol, folds=_FOLDS).split()
    records, labels = protocol.records(Recognizer("motion", whole=True)), protocol.dataset.labels

    def accuracy(channels: list[str]) -> float:
        shares = []
        for fold in folds:
            model = Recognizer("motion", whole=True, settings={"channels": channels})
            guesses = protocol.fit(model, records, fold).predict([records[i] for i in fold.test])
            shares.append(fmean(guesses == [labels[i] for i in fold.test]))
        return fmean(shares)

    names = list(features.MotionFeatures().channels)
    with_all = accuracy(names)
    return [
        {
            "dataset": dataset,
            "channel": name,
            "alone": accuracy([name]),
            "without": accuracy([other for other in names if other != name]),
            "all": with_all,
        }
        for name in names
    ]
