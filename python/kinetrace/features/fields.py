"""Stored vectors as a dense field at the working size.

A weighted field is (3, rows, columns): dx and dy, each times the weight, and the weight, which is
the share of the block that has a vector.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kinetrace.measures.motion import find_repeats
from kinetrace.video.clip import Size
from kinetrace.video.grid import block_count

Floats = NDArray[np.float32]

# In blocks: how far a block without a vector looks for some, and how much those count.
_NEIGHBOURHOODS = ((2.0, 1e-2), (8.0, 1e-5))
_CACHED_BLOCKS = 8192
# Plain movement is judged in spells of this many seconds, and of no fewer frames.
_SPELL, _SPELL_FRAMES = 0.18, 4
# In pixels a second: the least speed that is plain, and the most that one vector counts for.
_PLAIN_SPEED, _WILD_SPEED = 16.0, 60.0
# A frame is a copy if it has under this share of the speed of the fastest in its run.
_COPY_SPEED = 0.15
# Pictures repeat if this share of a clip's motion is in runs with a copy. Other clips have a few.
_COPIED_RUNS = 0.4


class FieldScaler:
    """Writes the weighted field, in a frame of `shape`, of vectors in a frame of `size`."""

    def __init__(self, size: Size, shape: Size) -> None:
        self._down, self._across = (
            _tents(block_count(target), block_count(source), source / target)
            for source, target in zip(size, shape, strict=True)
        )
        scales = [shape[1] / size[1], shape[0] / size[0], 1]
        self._scales = np.array(scales, np.float32).reshape(3, 1, 1)
        self._same = size == shape

    def __call__(self, vectors: Floats, valid: NDArray[np.bool_], out: Floats) -> None:
        field = out if self._same else np.empty((3, *valid.shape), np.float32)
        field[0], field[1], field[2] = vectors[..., 0], vectors[..., 1], valid
        if not self._same:
            np.multiply(self._down @ field @ self._across.T, self._scales, out=out)


def fill_gaps(weighted: Floats) -> Floats:
    """(T, rows, columns, 2) from weighted fields, of which at least one has a vector.

    A frame without vectors takes those of the next that has some, as these often span it.
    A block without one takes the mean of those around it.
    """
    count, _, rows, columns = weighted.shape
    blurs = [
        (share * _tents(rows, rows, 1, reach), _tents(columns, columns, 1, reach).T.copy())
        for reach, share in _NEIGHBOURHOODS
    ]
    means = weighted.reshape(count, 3, -1) @ np.full(rows * columns, 1 / (rows * columns), "f4")
    present = np.flatnonzero(means[:, 2])
    vectors = np.empty((count, rows, columns, 2), np.float32)
    # A few frames at a time, so that all the steps work in the CPU's cache.
    step = max(_CACHED_BLOCKS // (rows * columns), 1)
    for first in range(0, count, step):
        sources = present.take(np.searchsorted(present, range(count)[first:][:step]), mode="clip")
        fields = weighted[sources]
        total = fields + np.float32(1e-8) * means[sources, :, np.newaxis, np.newaxis]
        for down, across in blurs:
            total += down @ (fields.reshape(-1, columns) @ across).reshape(fields.shape)
        for axis in range(2):
            np.divide(total[:, axis], total[:, 2], out=vectors[first : first + step, ..., axis])
    return vectors


def plainly_moves(weighted: Floats, frames: NDArray[np.intp], seconds: float) -> bool:
    """Whether 3x3 blocks all move one way for two spells of `frames`, each `seconds` long.

    Noise and changes of light give vectors too, but seldom such steady ones. False means only that
    the vectors leave a doubt.
    """
    length, fastest = max(round(_SPELL / seconds), _SPELL_FRAMES), _WILD_SPEED * seconds
    least, before = _PLAIN_SPEED * seconds * length, np.zeros(1, np.bool_)
    for spell in frames[: len(frames) // length * length].reshape(-1, length):
        travel = weighted[spell, :2].clip(-fastest, fastest).sum(axis=0)
        moving = np.concatenate([travel > least, travel < -least])
        steady, before = moving & before, moving
        steady = steady[:, 2:] & steady[:, 1:-1] & steady[:, :-2]
        if (steady[..., 2:] & steady[..., 1:-1] & steady[..., :-2]).any():
            return True
    return False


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
    speeds = np.abs(vectors).reshape(len(vectors), -1).sum(axis=1)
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


@lru_cache(maxsize=32)
def _tents(targets: int, sources: int, step: float, reach: float = 1) -> Floats:
    """The matrix that resamples a row with a tent filter. Targets are `step` sources apart."""
    centres = ((np.arange(targets) + 0.5) * step - 0.5).clip(0, sources - 1)
    distances = np.abs(np.arange(sources) - centres[:, np.newaxis])
    weights = (1 - distances / (reach * max(step, 1))).clip(0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
