"""Decoded frames, in any pixel format, as upright full-range grey or RGB."""

import re
import threading
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from kinetrace import _core
from kinetrace.errors import VideoError
from kinetrace.video.arrays import copy_pixels
from kinetrace.video.clip import Pixels, Size
from kinetrace.video.regions import Region, paint_over
from kinetrace.video.scale import EXACT, FULL_CHROMA, Scaler, plane_view

# Pixels this close to square are left alone: resampling would blur more than it straightens.
_SQUARE_ENOUGH = 1.1
_CONVERT = int(Interpolation.BILINEAR | EXACT | FULL_CHROMA)
_FULL_RANGE = int(ColorRange.JPEG)
# Colour matrices by their number in H.273: those that swscale has, and the nearest to some others.
_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_NEAREST_MATRIX = {3: Colorspace.ITU601, 10: Colorspace.BT2020}
_DERIVED_FROM_PRIMARIES = (12, 13)
_BY_PRIMARIES = {1: Colorspace.ITU709, 9: Colorspace.BT2020}
_YCGCO = 8
_BT601_OR_709 = (1, 2, 5, 6)
_MATRIX_NAMES = {11: "SMPTE 2085", 14: "ICtCp", 15: "IPT-C2", 16: "YCgCo-Re", 17: "YCgCo-Ro"}
_LUMA_FIRST = re.compile(r"(?:yuv[aj]?4\d\dp|gray)(?:(\d+)[lb]e)?|nv(?:12|21|16|24|42)")


class Geometry:
    """How a video's stored frames are turned and stretched for display."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float, is_field: bool) -> None:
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
        if is_field:
            # Some encoders have already stated the field's pixels as twice as tall.
            height, pixel_aspect = 2 * height, pixel_aspect * (2 if pixel_aspect < 0.7 else 1)
        if not 1 / _SQUARE_ENOUGH <= pixel_aspect <= _SQUARE_ENOUGH:
            width = max(1, round(width * pixel_aspect))
        self.size: Size = (width, height) if self._transposed else (height, width)

    def turn(self, frame: Pixels) -> Pixels:
        return (frame.swapaxes(0, 1) if self._transposed else frame)[self._flips]


class Converter:
    """Writes each decoded frame of the video `name` into an array, of any size, grey or RGB."""

    def __init__(self, name: str, geometry: Geometry) -> None:
        self._name, self._geometry, self.size = name, geometry, geometry.size
        self._reformatter = VideoReformatter()
        # One for each size that is asked for, as a scaler keeps its filters.
        self._scaler: Callable[[tuple[int, ...]], Scaler] = lru_cache(8)(lambda _: Scaler())
        self._lock = threading.Lock()

    def __call__(self, frame: av.VideoFrame, out: Pixels) -> None:
        with self._lock:  # The scalers hold buffers, and a frame may be handed to another thread.
            self._write(frame, out)

    def painted_yuv(self, frame: av.VideoFrame, regions: Iterable[Region]) -> av.VideoFrame | None:
        """A copy with the regions painted over, if an encoder can take it with no conversion."""
        height, width = size = frame.height, frame.width
        if not (
            frame.format.name in ("yuv420p", "yuvj420p")
            and frame.colorspace in _BT601_OR_709
            and self._geometry.upright
            and size == self.size
            and height % 2 == width % 2 == 0
        ):
            return None
        full = frame.format.name == "yuvj420p" or frame.color_range == _FULL_RANGE
        copy = av.VideoFrame(width, height, "yuv420p")
        copy.colorspace = frame.colorspace
        copy.color_range = ColorRange.JPEG if full else ColorRange.MPEG
        for planes in zip(frame.planes, copy.planes, strict=True):
            old, new = (
                np.frombuffer(each, np.uint8).reshape(each.height, -1)[:, : each.width]  # type: ignore[call-overload]
                for each in planes
            )
            new[...] = old
            paint_over(new, regions, size)
        return copy

    def _write(self, frame: av.VideoFrame, out: Pixels) -> None:
        stored = frame.height, frame.width
        as_stored = self._geometry.upright and stored == self.size
        if as_stored and out.shape[:2] == stored:
            self._convert(frame, out)
            return
        scale, channels = self._scaler(out.shape), out.shape[2:]
        if as_stored and not channels:
            pixels = scale.input(stored)
        else:
            pixels = np.empty(stored + channels, np.uint8)
        self._convert(frame, pixels)
        pixels = pixels if self._geometry.upright else self._geometry.turn(pixels)
        # Always by way of the display size, so that `size=` equals resizing a plain read.
        if pixels.shape[:2] != self.size:
            displayed = np.empty(self.size + channels, np.uint8)
            self._scaler(displayed.shape)(pixels, displayed)
            pixels = displayed
        if pixels.shape == out.shape:
            copy_pixels(pixels, out)
        else:
            scale(pixels, out)

    def _convert(self, frame: av.VideoFrame, out: Pixels) -> None:
        if out.ndim == 2:
            _grey_reader(frame.format.name, frame.color_range)(self._reformatter, frame, out)
        elif frame.colorspace in _MATRIX_NAMES and _is_yuv(frame.format):
            raise VideoError(
                f"{self._name}: its colour matrix, {_MATRIX_NAMES[frame.colorspace]}, cannot be "
                "converted to RGB; it can be read as grey"
            )
        elif frame.colorspace == _YCGCO and _is_yuv(frame.format):
            out[...] = _from_ycgco(self._reformatter, frame)
        else:
            out[...] = _reformat(self._reformatter, frame, "rgb24").to_ndarray()


def _reformat(reformatter: VideoReformatter, frame: av.VideoFrame, layout: str) -> av.VideoFrame:
    """swscale refuses a frame whose matrix it lacks, even where no matrix is needed."""
    matrix = None
    if frame.colorspace in _DERIVED_FROM_PRIMARIES:
        matrix = _BY_PRIMARIES.get(frame.color_primaries, Colorspace.ITU601)
    elif frame.colorspace not in _MATRICES:
        matrix = _NEAREST_MATRIX.get(frame.colorspace, Colorspace.ITU601)
    return reformatter.reformat(
        frame,
        format=layout,
        src_colorspace=matrix,
        dst_colorspace=matrix,
        interpolation=_CONVERT,
        threads=1,
    )


def _from_ycgco(reformatter: VideoReformatter, frame: av.VideoFrame) -> Pixels:
    full = frame.color_range == _FULL_RANGE
    planes = _reformat(reformatter, frame, "yuvj444p" if full else "yuv444p").to_ndarray()
    luma, green, orange = planes.astype(np.float32)
    luma, green, orange = luma - (0 if full else 16), green - 128, orange - 128
    # The differences are taken between R, G and B at the range of the luma.
    rgb = np.stack([luma - green + orange, luma + green, luma - green - orange], axis=-1)
    return np.asarray(np.clip(rgb * (1 if full else 255 / 219) + 0.5, 0, 255), np.uint8)


def _is_yuv(layout: av.VideoFormat) -> bool:
    return len(layout.components) >= 3 and not layout.is_rgb


@cache
def _grey_reader(
    name: str, color_range: int
) -> Callable[[VideoReformatter, av.VideoFrame, Pixels], None]:
    """The quickest exact way to grey from this pixel format."""
    full = color_range == _FULL_RANGE or name.startswith(("yuvj", "gray"))
    planar = _LUMA_FIRST.fullmatch(name)
    bits = int(planar[1] or 8) if planar else 8

    def from_luma(_: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
        if bits > 8:  # swscale would dither it.
            deep = plane_view(frame, np.dtype(">u2" if name.endswith("be") else "<u2"))
            _core.deep_to_grey(np.asarray(deep, np.uint16), bits, full, out)
        elif full:
            out[...] = plane_view(frame)
        else:
            _core.expand_range(plane_view(frame), out)

    def from_other_yuv(reformatter: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
        from_luma(reformatter, _reformat(reformatter, frame, "yuv422p"), out)

    def from_rgb(reformatter: VideoReformatter, frame: av.VideoFrame, out: Pixels) -> None:
        rgb = _reformat(reformatter, frame, "rgb24").to_ndarray()
        _core.rgb_to_grey(np.asarray(rgb, np.uint8), out)

    if planar:
        return from_luma
    return from_other_yuv if _is_yuv(av.VideoFormat(name)) else from_rgb
