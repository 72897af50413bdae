"""The dataclasses that functions return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class MotionField:
    """The motion of each 8x8 block of each frame."""

    vectors: NDArray[np.float32]
    """(T, ceil(H/8), ceil(W/8), 2): how far the block's content moved on its way into the frame,
    as (dx, dy) in pixels, x to the right and y down. Zero where not valid."""
    valid: NDArray[np.bool_]
    """(T, ceil(H/8), ceil(W/8)): false where there is no vector (frame 0, intra blocks)."""
    times: NDArray[np.float64]
    """(T,): seconds from the start of the video."""
    frame_size: tuple[int, int]
    """(height, width) of a frame, in pixels."""
