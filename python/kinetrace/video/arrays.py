"""Videos and frames that are already arrays."""

import numpy as np

from kinetrace import _core
from kinetrace.errors import DtypeError, InputError
from kinetrace.video.clip import Color, Pixels
from kinetrace.video.limits import FRAME_LIMIT, frame_fits


def check_video(video: Pixels) -> None:
    _check(video, "video", ("T", "H", "W"))


def check_frame(frame: Pixels) -> None:
    _check(frame, "frame", ("H", "W"))


def _check(array: Pixels, what: str, axes: tuple[str, ...]) -> None:
    if not isinstance(array, np.ndarray) or array.dtype != np.uint8:
        got = array.dtype if isinstance(array, np.ndarray) else type(array).__name__
        raise DtypeError(f"a {what} must be a uint8 array (0 to 255), got {got}")
    rank, names = len(axes), ", ".join(axes)
    if array.ndim < rank or array.shape[rank:] not in ((), (3,)):
        raise InputError(f"a {what} must be ({names}) grey or ({names}, 3) RGB, got {array.shape}")
    if array.size == 0:
        raise InputError(f"the {what} is empty: its shape is {array.shape}")
    if not frame_fits(*array.shape[rank - 2 : rank]):
        raise InputError(f"a frame may have at most {FRAME_LIMIT}, got {array.shape}")


def packed_rows(frame: Pixels) -> Pixels:
    """The frame itself if each of its rows is contiguous, otherwise a copy."""
    return frame if frame[0].flags.c_contiguous else copy_pixels(frame)


def copy_pixels(pixels: Pixels, out: Pixels | None = None) -> Pixels:
    """A frame or video in `out`, or in a new contiguous array. NumPy copies RGB views slowly."""
    out = np.empty(pixels.shape, pixels.dtype) if out is None else out
    rgb = pixels.dtype == np.uint8 and pixels.shape[2:][-1:] == (3,) and pixels.size
    if not rgb or pixels.strides[-2:] == (3, 1) or not out.flags.c_contiguous:
        out[...] = pixels
    elif pixels.ndim == 3:
        _core.pack_rgb(pixels, out.reshape(len(out), -1))
    else:
        for frame, room in zip(pixels, out, strict=True):
            copy_pixels(frame, room)
    return out


def in_color(frame: Pixels, color: Color) -> Pixels:
    """The frame as grey or RGB, with contiguous rows."""
    if (frame.ndim == 3) == (color == "rgb"):
        return packed_rows(frame)
    if color == "rgb":
        return np.stack([frame] * 3, axis=-1, out=np.empty((*frame.shape, 3), np.uint8))
    grey = np.empty(frame.shape[:2], np.uint8)
    _core.rgb_to_grey(frame, grey)
    return grey


def grey_video(video: Pixels) -> Pixels:
    """The video as grey, with contiguous rows; not copied if it is so already."""
    if video.ndim == 3:
        return video if video[0, 0].flags.c_contiguous else np.ascontiguousarray(video)
    grey = np.empty(video.shape[:3], np.uint8)
    for frame, out in zip(video, grey, strict=True):
        _core.rgb_to_grey(frame, out)
    return grey
