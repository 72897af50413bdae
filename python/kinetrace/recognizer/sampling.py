"""The length and frame rate of the training clips, told from a few of them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kinetrace.extraction import Record
from kinetrace.features import Features

_TIMED_CLIPS = 200
# Rates within this many doublings of each other, as 25 and 30 are, give the same features.
_SAME_RATE = 0.5


def spread_over(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)]


def median_seconds(features: Features, records: Sequence[Record]) -> float | None:
    rows = spread_over(np.arange(len(records)), _TIMED_CLIPS)
    seconds = [length for row in rows if (length := features.seconds(records[row]))]
    return round(float(np.median(seconds)), 3) if seconds else None


def rate_range(records: Sequence[Record]) -> tuple[float, float] | None:
    """The lowest and highest frame rates, leaving out the tenth of the clips at each end."""
    rows = spread_over(np.arange(len(records)), _TIMED_CLIPS)
    if not (rates := [rate for row in rows if (rate := _rate(records[row]))]):
        return None
    low, high = np.quantile(rates, [0.1, 0.9]).round(3).tolist()
    return low, high


def doublings_outside(rates: tuple[float, float] | None, record: Record) -> float:
    """How far the clip's frame rate is from `rates`."""
    if not (rates and (rate := _rate(record))):
        return 0.0
    return max(math.log2(max(rates[0] / rate, rate / rates[1])) - _SAME_RATE, 0.0)


def _rate(record: Record) -> float | None:
    intervals = np.diff(record.arrays.get("times", ()))
    return 1 / float(np.median(intervals).clip(1e-3, 1e3)) if len(intervals) else None
