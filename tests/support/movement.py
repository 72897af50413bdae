"""The rules of cpp/meter/movement.hpp in NumPy: the definition that the core must equal."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinetrace import _core
from kinetrace.motion.search import estimate_motion
from kinetrace.video.clip import Pixels, TimedFrame
from kinetrace.video.grid import block_count

LOOK_INTERVAL = 0.19
"""The least seconds between two looks: a little under a fifth, which suits every common rate."""

LONGEST_REPEAT = 1.25
"""The most seconds that a picture may be seen to be repeated for: one a second, and a look."""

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
# New pictures that are further apart may be a clock's, unless the change travels.
_QUICKER_THAN_A_CLOCK = 0.81
# A new picture after repeats changes this share of the blocks strongly: more than a blinking lamp.
_NEW_PICTURE = 0.008
_LEAST_CLIP_BLOCKS = 2


class Watcher:
    """Finds what moves before a fixed camera, leaving out any shake of the camera itself."""

    def __init__(self, first: Pixels) -> None:
        self._frame = first
        self._changed: NDArray[np.bool_] | None = None
        self.changes = np.zeros(0, np.float32)
        """By how much each block changed at the last look, or 0 where that is no change."""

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
        self.changes = changes * changed
        before, self._frame, self._changed = self._changed, frame, changed
        return 0.0 if before is None else np.count_nonzero(before & changed) / changed.size


class Movement(NamedTuple):
    start: float
    end: float
    share: float


class SlowPictures:
    """Finds movement in video whose pictures are repeated for longer than a look. Such video
    changes for a look or two, stands still, and changes as briefly again."""

    def __init__(self) -> None:
        self._blocks, self._time = np.zeros(0, np.bool_), -math.inf  # the last brief change
        self._run = 0  # looks in a row that found a change
        self._found: Movement | None = None

    def settled(self, now: float) -> float:
        """No movement that is still to be found starts before this."""
        if self._found:
            return self._found.start
        return self._time if now - self._time < LONGEST_REPEAT else now

    def look(self, time: float, changes: NDArray[np.float32]) -> Movement | None:
        """The movement between the last two changes, once the second has proved brief."""
        blocks, least = changes > _MOST_NOISE, _NEW_PICTURE * changes.size
        if blocks.sum() < least:
            found, self._found, self._run = self._found, None, 0
            return found
        if self._run == 0 and time - self._time <= LONGEST_REPEAT:
            areas = (int(each.sum()) for each in (self._blocks & blocks, self._blocks, blocks))
            both, smaller, larger = sorted(areas)
            travels = smaller - both >= max(least, both / 4) and larger <= 3 * smaller
            if both >= least and (travels or time - self._time <= _QUICKER_THAN_A_CLOCK):
                self._found = Movement(self._time, time, both / blocks.size)
        self._blocks, self._time, self._run = blocks, time, self._run + 1
        if self._run > 2:
            self._time, self._found = -math.inf, None
        return None


def anything_moves(frames: Iterable[TimedFrame]) -> bool:
    """Whether anything in a clip moves, the camera included. Reads no further than it must."""
    last_change: NDArray[np.float64] | None = None
    looks, slow = list[TimedFrame](), SlowPictures()
    for time, frame in _looks(frames):
        if looks:
            changes = block_changes(looks[-1][1], frame)
            changed = _over_noise(changes)
            if last_change is None:
                last_change = np.full(changed.shape, -math.inf)
            again = changed & (last_change >= looks[-1][0] - _CLIP_PATIENCE)
            if np.count_nonzero(again) >= _LEAST_CLIP_BLOCKS or slow.look(time, changes):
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
