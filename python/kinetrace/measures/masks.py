"""A clip's foreground and Growth, in little more memory than its frames."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.growth_inputs import starting_levels
from kinetrace.measures.base import stack
from kinetrace.motion import growth, median_background
from kinetrace.video.clip import TimedFrame

_RUN = 32
# A picture jumps if this share of its pixels changes by so many grey levels. A repeat has under
# this much of the usual jump.
_JUMP, _CHANGE, _REPEAT = 0.002, 15, 0.05


Masks = NDArray[np.bool_]


def steady_exposure(frames: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Brings the frames to one exposure, in place, and returns their median background.

    Frames that are steadily lit stay as they are, and so do those of a moving camera.
    """
    background = median_background(frames)
    # A median over several exposures is wrong wherever something passed, so it is taken again.
    return median_background(frames) if _core.match_exposure(frames, background) else background


def into_foreground(frames: NDArray[np.uint8], threshold: float, alpha: float) -> Masks:
    """What `foreground` gives once the exposure is steadied, written over the frames."""
    levels = starting_levels(steady_exposure(frames))
    _core.foreground(frames, levels, float(threshold), float(alpha), frames, 1)
    return frames.view(np.bool_)


def map_growth(masks: Masks, shrink: Callable[[Masks, slice], NDArray[Any]]) -> NDArray[Any]:
    """What `shrink` makes of `growth(masks)`, given a few patterns and their place at a time."""
    runs = (slice(start, start + _RUN) for start in range(0, len(masks) - 1, _RUN))
    return np.concatenate([shrink(growth(masks[run.start : run.stop + 1]), run) for run in runs])


def new_pictures(frames: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Every frame, unless the picture changes only in single frames with none between them, as a
    slow camera's does when it is stored at a higher rate. Then the first, and those that change."""
    pairs = ((np.maximum(a, b) - np.minimum(a, b)) > _CHANGE for a, b in pairwise(frames))
    shares = np.array([np.count_nonzero(changed) for changed in pairs]) / frames[0].size
    jumps = shares > _JUMP
    if jumps.sum() >= 2 and 4 * (jumps[1:] & jumps[:-1]).sum() < jumps.sum():
        new = jumps | (shares > _REPEAT * np.median(shares[jumps]))
        if not new.all() and np.median(shares[~new]) < _JUMP / 10:
            return np.append(True, new)
    return np.ones(len(frames), np.bool_)


def stack_pictures(timed: Iterable[TimedFrame]) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """All the frames but a slow camera's repeats, and their times."""
    frames, times = stack(timed)
    kept = new_pictures(frames)
    return (frames, times) if kept.all() else (frames[kept], times[kept])
