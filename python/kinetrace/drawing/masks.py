"""Foreground masks and Growth patterns, in colour over their frame."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinetrace.drawing.canvas import (
    CLEAR,
    Frame,
    Rgb,
    checked_array,
    checked_frame,
    dimmed,
    overlay,
    sources,
)

MASK_COLOR = (64, 210, 255)
GROWTH_COLOR = (255, 196, 40)


def draw_mask(frame: Frame, mask: NDArray[np.bool_], *, scale: float = 1) -> Image.Image:
    """One mask of `foreground`, bool (H, W), in blue over its dimmed frame."""
    return _draw(frame, "mask", mask, MASK_COLOR, scale)


def draw_growth(frame: Frame, pattern: NDArray[np.bool_], *, scale: float = 1) -> Image.Image:
    """One Growth pattern, bool (H, W), in amber. Pattern t belongs with frame t + 1."""
    return _draw(frame, "pattern", pattern, GROWTH_COLOR, scale)


def _draw(frame: Frame, name: str, on: NDArray[np.bool_], color: Rgb, scale: float) -> Image.Image:
    pixels = checked_frame(frame)
    on = checked_array(name, on, np.bool_, pixels.shape[:2])
    image = dimmed(pixels, scale)
    rows, columns = sources(pixels, image)
    return overlay(image, on[rows][:, columns], [CLEAR, (*color, 255)])
