"""Whether one method is more accurate than another by more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import ttest_rel

LEVEL = 0.05
_ROUNDING = 1e-12


@dataclass(frozen=True)
class TTest:
    """A one-tailed t-test, paired over folds, that a method beats the baseline."""

    difference: float
    """The method's score less the baseline's, as the mean over folds."""
    t: float | None = None
    p: float | None = None
    cause: str | None = None
    """Why there is no `t` and no `p`."""


def paired_t_test(accuracies: Sequence[float], baseline: Sequence[float]) -> TTest:
    gaps = np.subtract(accuracies, baseline)
    difference = float(gaps.mean())
    if len(gaps) < 2:
        return TTest(difference, cause="it needs at least two folds")
    if np.ptp(gaps) < _ROUNDING:
        return TTest(difference, cause="the difference is the same in every fold")
    result = ttest_rel(accuracies, baseline, alternative="greater")
    return TTest(difference, float(result.statistic), float(result.pvalue))
