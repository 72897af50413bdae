"""What every drawing starts from: a frame at some scale, and arrays checked against it."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinetrace.checks import check_number
from kinetrace.errors import DtypeError, InputError
from kinetrace.video.arrays import check_frame, in_color
from kinetrace.video.clip import Pixels, checked_size
from kinetrace.video.grid import block_count
from kinetrace.video.tensors import Tensor, as_array

Frame: TypeAlias = Pixels | Tensor
Rgb: TypeAlias = tuple[int, int, int]
Rgba: TypeAlias = tuple[int, int, int, int]

CLEAR = (0, 0, 0, 0)


def draw_frame(frame: Frame, *, scale: float = 1) -> Image.Image:
    """A frame or background, uint8 (H, W) or (H, W, 3), as an RGB image `scale` times as big."""
    return _scaled(checked_frame(frame), scale).convert("RGB")


def checked_frame(frame: Frame) -> Pixels:
    pixels = as_array(frame)
    check_frame(pixels)
    return pixels


def checked_array(name: str, value: object, dtype: type, shape: tuple[int, ...]) -> NDArray[Any]:
    array = as_array(value)
    if not isinstance(array, np.ndarray) or not np.issubdtype(array.dtype, dtype):
        given = array.dtype if isinstance(array, np.ndarray) else type(array).__name__
        raise DtypeError(f"{name} must be an array of {dtype.__name__}, not {given}")
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape} for this frame, not {array.shape}")
    return array


def block_grid(frame: Pixels) -> tuple[int, int]:
    return block_count(frame.shape[0]), block_count(frame.shape[1])


def dimmed(frame: Pixels, scale: float) -> Image.Image:
    """The frame in dark grey, for colours to stand out from."""
    return _scaled(in_color(frame, "gray") // 3 + 14, scale).convert("RGB")


def sources(frame: Pixels, image: Image.Image) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The frame's row under each of the image's, and likewise for columns."""
    rows, columns = (
        (2 * np.arange(drawn) + 1) * given // (2 * drawn)
        for given, drawn in zip(frame.shape, (image.height, image.width), strict=False)
    )
    return rows, columns


def overlay(image: Image.Image, labels: NDArray[Any], colors: Sequence[Rgba]) -> Image.Image:
    """Lays `colors[label]` over each pixel, in place."""
    layer = Image.fromarray(np.array(colors, np.uint8).take(labels, axis=0))
    image.paste(layer, mask=layer)
    return image


def _scaled(frame: Pixels, scale: float) -> Image.Image:
    scale = check_number("scale", scale, 0.01, 100)
    height, width = (max(1, round(side * scale)) for side in frame.shape[:2])
    checked_size((height, width))
    return Image.fromarray(frame).resize((width, height), Image.Resampling.BICUBIC)
