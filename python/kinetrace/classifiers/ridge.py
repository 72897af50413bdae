"""Ridge regression onto class indicators: its solution, and its scores on held-out groups.

Features are centred and scaled to a mean squared length of one, so penalties compare across tasks.
"""

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

EXACT_LIMIT = 2000
"""Up to this many rows are solved through their Gram matrix, whose cost grows faster than they."""

_MAX_ITERATIONS = 150
_TOLERANCE = 1e-3

Matrix = NDArray[np.float64]


def held_out_scores(
    gram: Matrix, targets: Matrix, groups: NDArray[np.intp], penalty: float
) -> Matrix:
    """Each row's scores from a model fitted without its group, all from one inverse."""
    inverse = scipy.linalg.inv(_regularised(gram, penalty), check_finite=False)
    dual = inverse @ targets
    scores = targets.copy()
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        scores[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], dual[rows])
    return scores


def solve(
    features: NDArray[np.float32], targets: Matrix, penalty: float
) -> tuple[NDArray[np.float32], Matrix]:
    """The weights (features, classes) and intercepts (classes,) for centred features."""
    intercepts = targets.mean(axis=0)
    centred = (targets - intercepts).astype(np.float32)
    if len(features) <= EXACT_LIMIT:
        gram = _regularised((features @ features.T).astype(np.float64), penalty)
        dual = scipy.linalg.solve(gram, centred, assume_a="sym", check_finite=False)
    else:
        dual = _conjugate_gradients(features, centred, penalty)
    return features.T @ dual.astype(np.float32), intercepts


def _regularised(gram: Matrix, penalty: float) -> Matrix:
    # The added one acts as a constant feature, which gives held-out models their own intercept.
    return gram + 1 + penalty * np.eye(len(gram))


def _conjugate_gradients(
    features: NDArray[np.float32], targets: NDArray[np.float32], penalty: float
) -> NDArray[np.float32]:
    """Solves (X X' + penalty I) A = targets for all classes at once, a pass over X a step."""
    dual = np.zeros_like(targets)
    residual = targets.copy()
    direction = residual.copy()
    energy = np.square(residual).sum(axis=0)
    goal = _TOLERANCE**2 * energy
    tiny = np.finfo(np.float32).tiny
    for _ in range(_MAX_ITERATIONS):
        image = features @ (features.T @ direction) + np.float32(penalty) * direction
        step = energy / ((direction * image).sum(axis=0) + tiny)
        dual += step * direction
        residual -= step * image
        previous, energy = energy, np.square(residual).sum(axis=0)
        if (energy <= goal).all():
            break
        direction = residual + energy / (previous + tiny) * direction
    return dual
