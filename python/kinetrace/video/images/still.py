"""Decoding one image, whatever its extension says, and refusing one that is not whole."""

import io
import re
from pathlib import Path
from typing import cast

import av
import numpy as np

from kinetrace.errors import VideoError
from kinetrace.video.container import DECODER_OPTIONS, check_file, check_frame_size
from kinetrace.video.limits import FRAME_LIMIT, MAX_FRAME_PIXELS
from kinetrace.video.packets import padded_packet

_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG)|(?P<mjpeg>\xff\xd8\xff)|(?P<bmp>BM)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<ppm>P[1-6]\s)|(?P<tiff>II[*+]\0|MM\0[*+])",
    re.DOTALL,
)
_OPTIONS = DECODER_OPTIONS | {"err_detect": "explode+crccheck"}
# Four channels of 16 bits, uncompressed, with room to spare.
_MOST_BYTES = 9 * MAX_FRAME_PIXELS
# A segment's marker and length; and in coded data, a marker that is no restart.
_JPEG_MARKER = re.compile(rb"\xff(\xd9|[\xc0-\xcf\xda-\xfe]..)", re.DOTALL)


def decode_image(path: Path) -> av.VideoFrame:
    """The picture, with any EXIF orientation either applied or as its display matrix."""
    if check_file(path) > _MOST_BYTES:
        raise VideoError(f"{path}: is too large for an image within {FRAME_LIMIT}")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    signature = _SIGNATURES.match(data)
    if not signature:
        raise VideoError(f"{path}: not an image, or its header is damaged")
    codec = str(signature.lastgroup)
    if codec == "tiff":
        return _decode_tiff(path, data)
    if codec == "mjpeg" and not _jpeg_ends(data):
        raise _damaged(path)
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    decoder.thread_count, decoder.options = 1, dict(_OPTIONS)
    try:
        frames = decoder.decode(padded_packet(data)) or decoder.decode(None)
    except av.FFmpegError as error:
        raise _damaged(path) from error
    if not frames or frames[0].is_corrupt:
        raise _damaged(path)
    check_frame_size(path, frames[0].height, frames[0].width)
    return frames[0]


def _jpeg_ends(data: bytes) -> bool:
    """Whether the end marker is there, and not only that of a thumbnail within a segment."""
    position = 0
    while marker := _JPEG_MARKER.search(data, position):
        if marker[1] == b"\xd9":
            return True
        position = marker.start() + 2 + int.from_bytes(marker[1][1:])
    return False


def _decode_tiff(path: Path, data: bytes) -> av.VideoFrame:
    """FFmpeg gives a wrong picture for some kinds of TIFF, and does not say so."""
    from PIL import TiffImagePlugin

    try:
        with TiffImagePlugin.TiffImageFile(io.BytesIO(data)) as image:
            check_frame_size(path, image.height, image.width)
            if image.mode in ("I", "F"):
                raise VideoError(f"{path}: its pixels are signed or 32-bit, and have no set range")
            if image.mode.startswith("I;16"):
                return av.VideoFrame.from_ndarray(np.array(image, np.uint16), "gray16le")
            return av.VideoFrame.from_ndarray(np.array(image.convert("RGB")), "rgb24")
    except (OSError, SyntaxError, ValueError, TypeError, OverflowError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> VideoError:
    return VideoError(f"{path}: damaged or truncated: the image cannot be decoded")
