"""Stored vectors as a dense field at the working size.

A weighted field is (3, rows, columns): dx and dy, each times the weight, and the weight, which is
the share of the block that has a vector.
"""

import numpy as np
from numpy.typing import NDArray

from kinetrace.measures.motion import find_repeats
from kinetrace.video.clip import Size
from kinetrace.video.grid import block_count

Floats = NDArray[np.float32]

# In blocks: how far a block without a vector looks for some, and how much those count.
_NEIGHBOURHOODS = ((2.0, 1e-2), (8.0, 1e-5))
# A frame is a copy if it has under this share of the speed of the fastest in its run.
_COPY_SPEED = 0.15
# Pictures repeat if this share of a clip's motion is in runs with a copy. Other clips have a few.
_COPIED_RUNS = 0.4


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


def restore_speed(vectors: Floats, orders: NDArray[np.intp], stored: NDArray[np.bool_]) -> None:
    """Corrects, in place, the B frames of a clip whose pictures repeat. Others stay as they are.

    A stored vector is divided by the frames to its reference, which assumes steady motion. Where
    pictures repeat, a B frame copies its twin and so loses the motion, or spans a change that
    another frame has counted. The anchor that ends a run of B frames spans it all once, so the run
    takes its speed. A copy takes the directions of the frame after it.

    `orders` has each frame's place in decoding order, and `stored` says whether it had vectors.
    """
    # An anchor is decoded before all the frames that are shown after it.
    anchors = np.flatnonzero(stored & (orders == np.minimum.accumulate(orders[::-1])[::-1]))
    if not anchors.size:
        return
    starts = np.r_[0, anchors[:-1] + 1]
    stops = np.r_[starts[1:], len(vectors)]
    speeds = np.abs(vectors).sum(axis=(1, 2, 3))
    fastest = np.repeat(np.maximum.reduceat(speeds, starts), stops - starts)
    copies = speeds <= _COPY_SPEED * fastest
    copied = np.repeat(np.logical_or.reduceat(copies, starts), stops - starts)
    if fastest[copied].sum() <= _COPIED_RUNS * fastest.sum():
        return
    for start, anchor, stop in zip(starts, anchors, stops, strict=True):
        vectors[anchor + 1 : stop] = vectors[anchor]
        for frame in reversed(range(start, anchor)):
            if copies[frame]:
                vectors[frame] = vectors[frame + 1]
            else:
                vectors[frame] *= speeds[anchor] / speeds[frame]
    # A picture can outlast a whole run, and the next run's motion then took that time too.
    repeats = np.r_[False, find_repeats(vectors[1:])]
    for start, stop in zip(starts, stops, strict=True):
        first = start
        while first and repeats[first - 1] and not repeats[start]:
            first -= 1
        if first < start:
            vectors[first:stop] = vectors[start:stop].sum(axis=0) / (stop - first)


def _tents(targets: int, sources: int, step: float, reach: float = 1) -> Floats:
    """The matrix that resamples a row with a tent filter. Targets are `step` sources apart."""
    centres = ((np.arange(targets) + 0.5) * step - 0.5).clip(0, sources - 1)
    distances = np.abs(np.arange(sources) - centres[:, np.newaxis])
    weights = (1 - distances / (reach * max(step, 1))).clip(0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
