"""One frame with one result drawn over it: a mask, a Growth pattern, coding units or vectors."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from kinetrace.checks import check_number
from kinetrace.errors import DtypeError, InputError
from kinetrace.video.arrays import check_frame, in_color
from kinetrace.video.clip import Pixels, Tensor, as_array, checked_size
from kinetrace.video.grid import BLOCK, block_count

Frame: TypeAlias = Pixels | Tensor
Rgb: TypeAlias = tuple[int, int, int]
Rgba: TypeAlias = tuple[int, int, int, int]

CLEAR = (0, 0, 0, 0)

MASK_COLOR = (64, 210, 255)
GROWTH_COLOR = (255, 196, 40)

DEPTH_COLORS = ((150, 160, 190), (70, 150, 255), (60, 220, 150), (255, 222, 70))
INTRA_COLOR = (255, 70, 150)

_DEPTHS = len(DEPTH_COLORS)
# A pixel's label is the depth for a filled unit, or one of these. An edge's adds its depth.
_SKIP, _INTRA, _EDGE = range(_DEPTHS, _DEPTHS + 3)
_LABEL_COLORS = [
    *((*color, 80) for color in DEPTH_COLORS),
    CLEAR,
    (*INTRA_COLOR, 140),
    *((*color, 230) for color in DEPTH_COLORS),
]

# Right, down, left and up. Directions between them are mixed.
DIRECTION_COLORS = ((255, 150, 50), (255, 100, 220), (70, 200, 255), (140, 255, 100))

_SLOWEST = 0.4  # pixels a frame; less is mostly noise
_GAIN = 3
_LENGTHS = (6, 16)  # in the frame's pixels, as are the next two
_HEAD = (3.6, 2.1)  # length and half width
_SHAFT = 0.5  # half width
_OVERSAMPLING = 2  # Pillow does not smooth edges


def draw_frame(frame: Frame, *, scale: float = 1) -> Image.Image:
    """A frame or background, uint8 (H, W) or (H, W, 3), as an RGB image `scale` times as big."""
    return _scaled(_checked_frame(frame), scale).convert("RGB")


def draw_mask(frame: Frame, mask: NDArray[np.bool_], *, scale: float = 1) -> Image.Image:
    """One mask of `foreground`, bool (H, W), in blue over its dimmed frame."""
    return _draw_pixels(frame, "mask", mask, MASK_COLOR, scale)


def draw_growth(frame: Frame, pattern: NDArray[np.bool_], *, scale: float = 1) -> Image.Image:
    """One Growth pattern, bool (H, W), in amber. Pattern t belongs with frame t + 1."""
    return _draw_pixels(frame, "pattern", pattern, GROWTH_COLOR, scale)


def _draw_pixels(
    frame: Frame, name: str, on: NDArray[np.bool_], color: Rgb, scale: float
) -> Image.Image:
    pixels = _checked_frame(frame)
    on = _checked_array(name, on, np.bool_, pixels.shape[:2])
    image = _dimmed(pixels, scale)
    rows, columns = _sources(pixels, image)
    return _overlay(image, on[rows][:, columns], [CLEAR, (*color, 255)])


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
    pixels = _checked_frame(frame)
    grid = _block_grid(pixels)
    depth = _checked_array("depth", depth, np.integer, grid)
    if depth.min() < 0 or depth.max() >= _DEPTHS:
        raise InputError(f"depth must be from 0 to 3, not {depth.min()} to {depth.max()}")
    depth = depth.astype(np.uint8)
    fills = depth.copy()
    for name, flags, label in (("skip", skip, _SKIP), ("intra", intra, _INTRA)):
        if flags is not None:
            fills[_checked_array(name, flags, np.bool_, grid)] = label

    image = _dimmed(pixels, scale)
    rows, columns = (source // BLOCK for source in _sources(pixels, image))
    labels = fills[rows][:, columns]
    _mark_top_edges(labels, depth, rows, columns)
    _mark_top_edges(labels.T, depth.T, columns, rows)
    return _overlay(image, labels, _LABEL_COLORS)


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
    pixels = _checked_frame(frame)
    grid = _block_grid(pixels)
    vectors = _checked_array("vectors", vectors, np.floating, (*grid, 2)).astype(np.float64)
    if valid is not None:
        vectors[~_checked_array("valid", valid, np.bool_, grid)] = 0
    if not np.isfinite(vectors).all():
        raise InputError("vectors must be finite where they are valid")
    image = _dimmed(pixels, scale)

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


def _checked_frame(frame: Frame) -> Pixels:
    pixels = as_array(frame)
    check_frame(pixels)
    return pixels


def _checked_array(name: str, value: object, dtype: type, shape: tuple[int, ...]) -> NDArray[Any]:
    array = as_array(value)
    if not isinstance(array, np.ndarray) or not np.issubdtype(array.dtype, dtype):
        given = array.dtype if isinstance(array, np.ndarray) else type(array).__name__
        raise DtypeError(f"{name} must be an array of {dtype.__name__}, not {given}")
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape} for this frame, not {array.shape}")
    return array


def _block_grid(frame: Pixels) -> tuple[int, int]:
    return block_count(frame.shape[0]), block_count(frame.shape[1])


def _dimmed(frame: Pixels, scale: float) -> Image.Image:
    """The frame in dark grey, for colours to stand out from."""
    return _scaled(in_color(frame, "gray") // 3 + 14, scale).convert("RGB")


def _sources(frame: Pixels, image: Image.Image) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The frame's row under each of the image's, and likewise for columns."""
    rows, columns = (
        (2 * np.arange(drawn) + 1) * given // (2 * drawn)
        for given, drawn in zip(frame.shape, (image.height, image.width), strict=False)
    )
    return rows, columns


def _overlay(image: Image.Image, labels: NDArray[Any], colors: Sequence[Rgba]) -> Image.Image:
    """Lays `colors[label]` over each pixel, in place."""
    layer = Image.fromarray(np.array(colors, np.uint8).take(labels, axis=0))
    image.paste(layer, mask=layer)
    return image


def _scaled(frame: Pixels, scale: float) -> Image.Image:
    scale = check_number("scale", scale, 0.01, 100)
    height, width = (max(1, round(side * scale)) for side in frame.shape[:2])
    checked_size((height, width))
    return Image.fromarray(frame).resize((width, height), Image.Resampling.BICUBIC)
