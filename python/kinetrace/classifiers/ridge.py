"""Ridge regression onto class indicators: its solution, and its scores on held-out groups.

Features are centred and scaled to a mean squared length of one, so penalties compare across tasks.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

EXACT_LIMIT = 2000
"""Up to this many rows are solved through their Gram matrix, whose cost grows faster than they."""
GRAM_LIMIT = 12_000
"""Or this many in single precision, if they are fewer than the columns. That is still quicker than
iterating over such wide rows, and the matrix takes at most 0.6 GB."""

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
    features: NDArray[np.float32], targets: Matrix, penalty: float, counts: Sequence[int]
) -> list[tuple[NDArray[np.float32], Matrix]]:
    """For each count, the weights (features, classes) and intercepts (classes,) that so many of the
    first rows give. The features are centred."""
    factor, solutions = _cholesky(features, penalty), []
    for count in counts:
        rows, intercepts = features[:count], targets[:count].mean(axis=0)
        centred = (targets[:count] - intercepts).astype(np.float32)
        if count <= EXACT_LIMIT:
            gram = _regularised((rows @ rows.T).astype(np.float64), penalty)
            dual = scipy.linalg.solve(gram, centred, assume_a="sym", check_finite=False)
        elif factor is not None:
            dual = _substitute(factor, centred)
        else:
            dual = _conjugate_gradients(rows, centred, penalty)
        solutions.append((rows.T @ dual.astype(np.float32), intercepts))
    return solutions


def _cholesky(features: NDArray[np.float32], penalty: float) -> NDArray[np.float32] | None:
    """The lower factor of X X' + penalty I, where that is the best way to a solution."""
    if EXACT_LIMIT < len(features) <= min(GRAM_LIMIT, features.shape[1]):
        gram = scipy.linalg.blas.ssyrk(1, features.T, trans=True, lower=True)
        gram[np.diag_indices_from(gram)] += penalty
        with suppress(np.linalg.LinAlgError):  # Rounding can swamp the penalty among many copies.
            factor, _ = scipy.linalg.cho_factor(gram, True, overwrite_a=True, check_finite=False)
            return np.asarray(factor)
    return None


def _substitute(factor: NDArray[np.float32], targets: NDArray[np.float32]) -> NDArray[np.float32]:
    """Solves for the first rows alone. Their factor is the corner of the whole one."""
    count = len(targets)
    padded = np.pad(targets, [(0, len(factor) - count), (0, 0)])
    half = scipy.linalg.solve_triangular(factor, padded, lower=True, check_finite=False)
    half[count:] = 0
    dual = scipy.linalg.solve_triangular(factor, half, "T", lower=True, check_finite=False)
    return np.asarray(dual[:count])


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
