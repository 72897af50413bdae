"""Telling movement from stillness, by a look at the picture five times a second.

A block moves if it changes before a look and again after it. So what changes once is not movement:
a light switched on, a cut, a key frame, or the tick of a clock.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinetrace import _core
from kinetrace.motion.search import estimate_motion
from kinetrace.video.clip import Pixels, TimedFrame
from kinetrace.video.grid import block_count

LOOK_INTERVAL = 0.19
"""The least seconds between two looks: a little under a fifth, which suits every common rate."""

# In grey levels, a change is more than this many times the noise, within these bounds.
_NOISE_FACTOR, _LEAST_CHANGE, _MOST_NOISE = 3.0, 3.0, 12.0
_FIXED = ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))
# Change may be the camera's own if it reaches this share of a 4x4 grid over the picture.
_GRID, _WIDESPREAD = 4, 0.5
# Or it may be a codec's noise, which is patchy. It must then be this many times that of the worst
# blocks in an ordinary tile.
_WORST, _PATCH_FACTOR = 0.95, 2.0
# The most that this asks: so many grey levels, or in heavy grain so many times the median block's.
_MOST_PATCH, _GRAIN_FACTOR = 7.0, 1.6
# In a clip the two changes may be this many seconds apart, as when few of its frames are new.
_CLIP_PATIENCE = 0.7
_LEAST_CLIP_BLOCKS = 2


class Watcher:
    """Finds what moves before a fixed camera, leaving out any shake of the camera itself."""

    def __init__(self, first: Pixels) -> None:
        self._frame = first
        self._changed: NDArray[np.bool_] | None = None

    @property
    def changing(self) -> bool:
        """Whether the last look found a change."""
        return self._changed is not None and bool(self._changed.any())

    def look(self, frame: Pixels) -> float:
        """The share of the picture that was moving at the look before this one."""
        changes = block_changes(self._frame, frame)
        changed = _over_noise(changes)
        if _is_widespread(changed):
            vectors = estimate_motion(np.stack([self._frame, frame])).vectors[1:]
            [camera] = _core.fit_cameras(vectors.reshape(*vectors.shape[:2], -1))
            steadied = block_changes(self._frame, frame, camera.reshape(2, 3).tolist())
            changed &= _over_noise(steadied) & _over_patches(np.minimum(changes, steadied))
        before, self._frame, self._changed = self._changed, frame, changed
        return 0.0 if before is None else np.count_nonzero(before & changed) / changed.size


def anything_moves(frames: Iterable[TimedFrame]) -> bool:
    """Whether anything in a clip moves, the camera included. Reads no further than it must."""
    last_change: NDArray[np.float64] | None = None
    looks = list[TimedFrame]()
    for time, frame in _looks(frames):
        if looks:
            changed = _over_noise(block_changes(looks[-1][1], frame))
            if last_change is None:
                last_change = np.full(changed.shape, -math.inf)
            again = changed & (last_change >= looks[-1][0] - _CLIP_PATIENCE)
            if np.count_nonzero(again) >= _LEAST_CLIP_BLOCKS:
                return True
            last_change[changed] = time
        looks = [*looks[-3:], (time, frame)]
    # A very short clip has no time to change twice.
    return len(looks) < 4 and last_change is not None and bool(np.isfinite(last_change).any())


def block_changes(
    before: Pixels, after: Pixels, camera: Iterable[Iterable[float]] = _FIXED
) -> NDArray[np.float32]:
    """How much each 8x8 block differs, other than by the light. Negative if that cannot be told."""
    changes = np.empty([block_count(side) for side in after.shape], np.float32)
    _core.block_changes(before, after, [list(fit) for fit in camera], changes)
    return changes


def _over_noise(changes: NDArray[np.float32]) -> NDArray[np.bool_]:
    if changes.max() <= _LEAST_CHANGE:
        return np.zeros(changes.shape, np.bool_)
    scored = changes[changes >= 0]
    # A picture that is mostly flat has no noise to measure.
    noise = _quantile(scored, 0.25) if 4 * len(scored) >= changes.size else 0
    return np.asarray(changes > min(max(_NOISE_FACTOR * noise, _LEAST_CHANGE), _MOST_NOISE))


def _over_patches(changes: NDArray[np.float32]) -> NDArray[np.bool_]:
    rows = np.array_split(changes, _GRID)
    tiles = [tile for row in rows for tile in np.array_split(row, _GRID, axis=1) if tile.size]
    ordinary = _quantile([_quantile(tile, _WORST) for tile in tiles], 0.5)
    most = max(_MOST_PATCH, _GRAIN_FACTOR * _quantile(changes, 0.5))
    return np.asarray(changes > min(_PATCH_FACTOR * ordinary, most))


def _quantile(values: ArrayLike, share: float) -> float:
    rank = int(share * np.size(values))
    return float(np.partition(values, rank, axis=None)[rank])


def _looks(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    """The first frame, the last, and one every `LOOK_INTERVAL`."""
    looked, passed = -math.inf, None
    for passed in frames:
        if passed[0] - looked >= LOOK_INTERVAL:
            looked = passed[0]
            yield passed
    if passed and passed[0] > looked:
        yield passed


def _is_widespread(changed: NDArray[np.bool_]) -> bool:
    rows, columns = np.nonzero(changed)
    tiles = rows * _GRID // changed.shape[0] * _GRID + columns * _GRID // changed.shape[1]
    return int(np.count_nonzero(np.bincount(tiles))) >= _WIDESPREAD * _GRID**2
