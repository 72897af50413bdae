"""The coding units that an encoder cut a frame into."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinetrace.drawing.canvas import (
    CLEAR,
    Frame,
    block_grid,
    checked_array,
    checked_frame,
    dimmed,
    overlay,
    sources,
)
from kinetrace.errors import InputError
from kinetrace.video.grid import BLOCK

DEPTH_COLORS = ((150, 160, 190), (70, 150, 255), (60, 220, 150), (255, 222, 70))
INTRA_COLOR = (255, 70, 150)

_DEPTHS = len(DEPTH_COLORS)
# A pixel's label is the depth for a filled unit, or one of these. An edge's adds its depth.
_SKIP, _INTRA, _EDGE = range(_DEPTHS, _DEPTHS + 3)
_COLORS = [
    *((*color, 80) for color in DEPTH_COLORS),
    CLEAR,
    (*INTRA_COLOR, 140),
    *((*color, 230) for color in DEPTH_COLORS),
]


def draw_blocks(
    frame: Frame,
    depth: NDArray[np.uint8],
    intra: NDArray[np.bool_] | None = None,
    skip: NDArray[np.bool_] | None = None,
    *,
    scale: float = 1,
) -> Image.Image:
    """The units in one frame of `CodingFeatures`, whose arrays are (ceil(H/8), ceil(W/8)).

    A unit of 64 pixels is grey, 32 blue, 16 green and 8 yellow. A skipped one is only outlined,
    and an intra one is filled with pink.
    """
    pixels = checked_frame(frame)
    grid = block_grid(pixels)
    depth = checked_array("depth", depth, np.integer, grid)
    if depth.min() < 0 or depth.max() >= _DEPTHS:
        raise InputError(f"depth must be from 0 to 3, not {depth.min()} to {depth.max()}")
    depth = depth.astype(np.uint8)
    fills = depth.copy()
    for name, flags, label in (("skip", skip, _SKIP), ("intra", intra, _INTRA)):
        if flags is not None:
            fills[checked_array(name, flags, np.bool_, grid)] = label

    image = dimmed(pixels, scale)
    rows, columns = (source // BLOCK for source in sources(pixels, image))
    labels = fills[rows][:, columns]
    _mark_top_edges(labels, depth, rows, columns)
    _mark_top_edges(labels.T, depth.T, columns, rows)
    return overlay(image, labels, _COLORS)


def _mark_top_edges(
    labels: NDArray[np.uint8],
    depth: NDArray[np.uint8],
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
) -> None:
    """An edge has the colour of the smaller unit beside it, so that small units are closed."""
    lines = np.flatnonzero(np.diff(rows, prepend=-1))
    below = rows[lines]
    starts = below[:, None] % (BLOCK >> depth[below]) == 0
    deeper = np.maximum(depth[below], depth[np.maximum(below - 1, 0)])
    labels[lines] = np.maximum(labels[lines], (starts * (_EDGE + deeper))[:, columns])
