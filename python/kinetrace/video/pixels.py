"""Decoded frames, in any pixel format, as upright full-range grey or RGB."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from kinetrace import _core
from kinetrace.video.arrays import rgb_to_grey
from kinetrace.video.clip import Color, Pixels, Size
from kinetrace.video.scale import EXACT, FULL_CHROMA, Scaler, plane_view

# Pixels this close to square are left alone: resampling would blur more than it straightens.
_SQUARE_ENOUGH = Fraction(11, 10)
_CONVERT = int(Interpolation.BILINEAR | EXACT | FULL_CHROMA)
_FULL_RANGE = int(ColorRange.JPEG)
_LUMA_FIRST = re.compile(r"(?:yuv[aj]?4\d\dp|gray)(?:(\d+)[lb]e)?|nv(?:12|21|16|24|42)")


class Geometry:
    """How a video's stored frames are turned and stretched for display."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction | None) -> None:
        # `first.side_data` would tie the frame into a cycle, and keep it until a collection.
        matrix = SideDataContainer(first).get(SideDataType.DISPLAYMATRIX)  # type: ignore[call-arg]
        # The matrix takes (x, y) to (ax + cy, bx + dy).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flips = np.s_[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
        # Whether to transpose, then to flip x, then to flip y.
        self.orientation = (self._transposed, across < 0, down < 0)
        self.upright = not any(self.orientation)

        height, width = first.height, first.width
        if pixel_aspect and not 1 / _SQUARE_ENOUGH <= pixel_aspect <= _SQUARE_ENOUGH:
            width = max(1, round(width * pixel_aspect))
        self.size: Size = (width, height) if self._transposed else (height, width)

    def turn(self, frame: Pixels) -> Pixels:
        return (frame.swapaxes(0, 1) if self._transposed else frame)[self._flips]


class Converter:
    """Writes each decoded frame of one video into an array of `shape`."""

    def __init__(self, geometry: Geometry, color: Color, size: Size | None) -> None:
        self._channels = (3,) if color == "rgb" else ()
        self.shape = (size or geometry.size) + self._channels
        self._geometry = geometry
        self._direct = self.shape[:2] == geometry.size and geometry.upright
        self._convert = partial(_to_rgb if color == "rgb" else _to_grey, VideoReformatter())
        self._to_display, self._to_size = Scaler(), Scaler()

    def __call__(self, frame: av.VideoFrame, out: Pixels) -> None:
        stored = frame.height, frame.width
        if self._direct and stored == self._geometry.size:
            self._convert(frame, out)
            return
        if self._geometry.upright and stored == self._geometry.size and not self._channels:
            pixels = self._to_size.input(stored)
            self._convert(frame, pixels)
            self._to_size(pixels, out)
            return
        pixels = np.empty(stored + self._channels, np.uint8)
        self._convert(frame, pixels)
        pixels = self._geometry.turn(pixels)
        # Always by way of the display size, so that `size=` equals resizing a plain read.
        if pixels.shape[:2] != self._geometry.size:
            displayed = np.empty(self._geometry.size + self._channels, np.uint8)
            self._to_display(pixels, displayed)
            pixels = displayed
        if pixels.shape == out.shape:
            out[...] = pixels
        else:
            self._to_size(pixels, out)


def _rgb(reformatter: VideoReformatter, frame: av.VideoFrame) -> Pixels:
    rgb = reformatter.reformat(frame, format="rgb24", interpolation=_CONVERT, threads=1)
    return np.asarray(rgb.to_ndarray(), np.uint8)


def _to_rgb(reformatter: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
    out[...] = _rgb(reformatter, frame)


def _to_grey(reformatter: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
    _grey_reader(frame.format.name, frame.color_range)(reformatter, frame, out)


@cache
def _grey_reader(
    name: str, color_range: int
) -> Callable[[VideoReformatter, av.VideoFrame, Pixels], None]:
    """The quickest exact way to grey from this pixel format."""
    full = color_range == _FULL_RANGE or name.startswith(("yuvj", "gray"))
    planar = _LUMA_FIRST.fullmatch(name)
    bits = int(planar[1] or 8) if planar else 8

    def from_luma(_: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
        luma = plane_view(frame) if bits == 8 else _to_8_bits(frame, bits, full)
        if full:
            out[...] = luma
        else:
            _core.expand_range(luma, out)

    def from_other_yuv(reformatter: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
        yuv = reformatter.reformat(frame, format="yuv422p", interpolation=_CONVERT, threads=1)
        from_luma(reformatter, yuv, out)

    def from_rgb(reformatter: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
        rgb_to_grey(_rgb(reformatter, frame), out)

    if planar:
        return from_luma
    layout = av.VideoFormat(name)
    is_yuv = len(layout.components) >= 3 and not layout.is_rgb
    return from_other_yuv if is_yuv else from_rgb


def _to_8_bits(frame: av.VideoFrame, bits: int, full: bool) -> Pixels:
    """Deep luma rounded to 8 bits. swscale would dither it."""
    deep, shift = plane_view(frame, ">u2" if frame.format.is_big_endian else "<u2"), bits - 8
    # Full range ends at 2**bits - 1, where limited range is the 8-bit one shifted up.
    level = deep - (deep >> 8) if full else np.minimum(deep, 255 << shift)
    level += 1 << shift - 1
    level >>= shift
    return np.asarray(level, np.uint8)
