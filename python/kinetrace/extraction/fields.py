"""Stored vectors as a dense field at the working size.

A weighted field is (3, rows, columns): dx and dy, each times the weight, and the weight, which is
the share of the block that has a vector.
"""

import numpy as np
from numpy.typing import NDArray

from kinetrace.video.clip import Size
from kinetrace.video.grid import block_count

Floats = NDArray[np.float32]

# In blocks: how far a block without a vector looks for some, and how much those count.
_NEIGHBOURHOODS = ((2.0, 1e-2), (8.0, 1e-5))


class FieldScaler:
    """Gives the weighted field, in a frame of `shape`, of vectors in a frame of `size`."""

    def __init__(self, size: Size, shape: Size) -> None:
        self._down, self._across = (
            _tents(block_count(target), block_count(source), source / target)
            for source, target in zip(size, shape, strict=True)
        )
        scales = [shape[1] / size[1], shape[0] / size[0], 1]
        self._scales = np.array(scales, np.float32).reshape(3, 1, 1)
        self._same = size == shape

    def __call__(self, vectors: Floats, valid: NDArray[np.bool_]) -> Floats:
        field = np.stack([vectors[..., 0], vectors[..., 1], valid], dtype=np.float32)
        return field if self._same else self._down @ field @ self._across.T * self._scales


def fill_gaps(weighted: Floats) -> Floats:
    """(T, rows, columns, 2) from weighted fields, of which at least one has a vector.

    A frame without vectors takes those of the next that has some, as these often span it.
    A block without one takes the mean of those around it.
    """
    present = np.flatnonzero(weighted[:, 2].any(axis=(1, 2)))
    source = np.searchsorted(present, np.arange(len(weighted))).clip(max=len(present) - 1)
    fields = weighted[present]
    rows, columns = fields.shape[2:]
    total = fields + np.float32(1e-8) * fields.mean(axis=(2, 3), keepdims=True)
    for reach, share in _NEIGHBOURHOODS:
        down, across = (_tents(count, count, 1, reach) for count in (rows, columns))
        total += share * down @ fields @ across.T
    return np.asarray(np.moveaxis(total[:, :2] / total[:, 2:], 1, -1)[source], np.float32)


def _tents(targets: int, sources: int, step: float, reach: float = 1) -> Floats:
    """The matrix that resamples a row with a tent filter. Targets are `step` sources apart."""
    centres = ((np.arange(targets) + 0.5) * step - 0.5).clip(0, sources - 1)
    distances = np.abs(np.arange(sources) - centres[:, np.newaxis])
    weights = (1 - distances / (reach * max(step, 1))).clip(0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
