"""A clip's foreground and Growth, in little more memory than its frames."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.growth_inputs import starting_levels
from kinetrace.motion import growth, median_background

_RUN = 32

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
