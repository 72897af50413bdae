"""Looking at a few of the training clips in place of all."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kinetrace.extraction import Record
from kinetrace.features import Features

_TIMED_CLIPS = 200


def spread_over(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)]


def median_seconds(features: Features, records: Sequence[Record]) -> float | None:
    rows = spread_over(np.arange(len(records)), _TIMED_CLIPS)
    seconds = [length for row in rows if (length := features.seconds(records[row]))]
    return round(float(np.median(seconds)), 3) if seconds else None
