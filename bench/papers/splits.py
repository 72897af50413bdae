"""The HEVC paper's forests on JHMDB, when clips of one source video may be on both sides."""

import kinetrace

from ..accuracy.protocols import JHMDB, load_protocol
from ..results import Row

METHODS = ("hevc", "phases", "hevc+phases")

_FOLDS = 3  # trains on 67% of the clips, as the official splits do on about 71%


def measure(method: str, quick: bool) -> list[Row]:
    result = kinetrace.evaluate(
        load_protocol(JHMDB, quick).dataset,
        kinetrace.Recognizer(method, jobs=1),
        folds=_FOLDS,
        random_splits=True,
    )
    if result.left_out:
        raise SystemExit(result.left_out[0].cause)
    return [{"method": method, "accuracy": result.accuracy, "spread": result.accuracy_std}]
