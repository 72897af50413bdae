"""Whether a model keeps its answers when clips come at another size, frame rate and quality."""

import numpy as np
from tests.support.conversions import ALONE, TOGETHER, converted

from kinetrace import Recognizer

from .. import ROOT
from ..results import Row
from .protocols import WEIZMANN, load_protocol

_CONVERTED = ROOT / "build/converted"


def measure(method: str, quick: bool) -> list[Row]:
    protocol = load_protocol(WEIZMANN, quick)
    dataset, records = protocol.dataset, protocol.records(Recognizer(method))
    conversions = ALONE | TOGETHER
    labels, originals = [], []
    answers: dict[str, list[str]] = {name: [] for name in conversions}
    for fold in protocol.split()[: 1 if quick else None]:
        model = protocol.fit(Recognizer(method), records, fold)
        labels += [dataset.labels[i] for i in fold.test]
        originals += model.predict([records[i] for i in fold.test]).tolist()
        for name, conversion in conversions.items():
            paths = [converted(dataset.clips[i].path, conversion, _CONVERTED) for i in fold.test]
            answers[name] += model.predict(paths).tolist()
    return [
        {
            "change": name,
            "together": name in TOGETHER,
            "clips": len(labels),
            "same": float(np.mean(np.equal(guesses, originals))),
            "accuracy": float(np.mean(np.equal(guesses, labels))),
        }
        for name, guesses in answers.items()
    ]
