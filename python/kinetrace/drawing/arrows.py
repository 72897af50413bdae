"""Block motion vectors as arrows, coloured by their direction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from kinetrace.drawing.canvas import Frame, block_grid, checked_array, checked_frame, dimmed
from kinetrace.errors import InputError
from kinetrace.video.grid import BLOCK

# Right, down, left and up. Directions between them are mixed.
DIRECTION_COLORS = ((255, 150, 50), (255, 100, 220), (70, 200, 255), (140, 255, 100))

_SLOWEST = 0.4  # pixels a frame; less is mostly noise
_GAIN = 3
_LENGTHS = (6, 16)  # in the frame's pixels, as are the next two
_HEAD = (3.6, 2.1)  # length and half width
_SHAFT = 0.5  # half width
_OVERSAMPLING = 2  # Pillow does not smooth edges


def draw_motion(
    frame: Frame,
    vectors: NDArray[np.float32],
    valid: NDArray[np.bool_] | None = None,
    *,
    scale: float = 1,
) -> Image.Image:
    """One frame of a `MotionField`: `vectors` is (ceil(H/8), ceil(W/8), 2).

    Each valid block that moved by 0.4 pixels or more gets an arrow 3 times as long as its vector,
    within 6 to 16 pixels: orange to the right, pink down, blue to the left and green up.
    """
    pixels = checked_frame(frame)
    grid = block_grid(pixels)
    vectors = checked_array("vectors", vectors, np.floating, (*grid, 2)).astype(np.float64)
    if valid is not None:
        vectors[~checked_array("valid", valid, np.bool_, grid)] = 0
    if not np.isfinite(vectors).all():
        raise InputError("vectors must be finite where they are valid")
    image = dimmed(pixels, scale)

    # Points and vectors are complex numbers, x + iy.
    motion = vectors[..., 0] + 1j * vectors[..., 1]
    rows, columns = np.nonzero(np.abs(motion) >= _SLOWEST)
    centres = BLOCK * (columns + 0.5 + 1j * (rows + 0.5))
    return paint_arrows(image, centres, motion[rows, columns], scale)


def paint_arrows(
    image: Image.Image, centres: NDArray[Any], motion: NDArray[Any], scale: float
) -> Image.Image:
    """Draws in place. `centres` and `motion` are complex, in pixels before scaling."""
    speed = np.abs(motion)
    half = np.clip(_GAIN * speed, *_LENGTHS) / 2
    neck = half - _HEAD[0]
    side = np.stack([-half + 1j * _SHAFT, neck + 1j * _SHAFT, neck + 1j * _HEAD[1]], axis=1)
    outlines = np.column_stack([side, half, side[:, ::-1].conj()])
    outlines = (centres[:, None] + outlines * (motion / speed)[:, None]) * scale * _OVERSAMPLING

    quarters = np.angle(motion) / (np.pi / 2)
    levels = [np.interp(quarters, range(4), c, period=4) for c in np.transpose(DIRECTION_COLORS)]
    colors = np.stack(levels, axis=1).round().astype(int)

    layer = Image.new("RGBA", (image.width * _OVERSAMPLING, image.height * _OVERSAMPLING))
    pen = ImageDraw.Draw(layer)
    for outline, color in zip(outlines.view(np.float64).tolist(), colors.tolist(), strict=True):
        pen.polygon(outline, tuple(color))
    layer = layer.reduce(_OVERSAMPLING)
    image.paste(layer, mask=layer)
    return image
