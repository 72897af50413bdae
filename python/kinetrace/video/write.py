"""Writing frames as an H.264 MP4 file."""

import os
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from typing import BinaryIO

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from kinetrace.errors import InputError, OutputError
from kinetrace.files import atomic_write
from kinetrace.video.arrays import check_frame, in_color
from kinetrace.video.clip import Pixels, checked_fps
from kinetrace.video.scale import EXACT

_X264_OPTIONS = {"crf": "18", "preset": "veryfast", "colorspace": "smpte170m", "color_range": "tv"}


def write_video(path: str | os.PathLike[str], frames: Iterable[Pixels], *, fps: float) -> None:
    """Writes grey or RGB frames of one size. The file appears whole or not at all."""
    rate = Fraction(checked_fps(fps)).limit_denominator(1001)
    with atomic_write(path) as file:
        try:
            _encode(file, frames, rate)
        except av.FFmpegError as error:
            raise OutputError(f"{os.fspath(path)}: cannot be written: {error.strerror}") from error


def _encode(file: BinaryIO, frames: Iterable[Pixels], rate: Fraction) -> None:
    rest = iter(frames)
    first = next(rest, None)
    if first is None:
        raise InputError("there are no frames to write")
    check_frame(first)
    height, width = first.shape[:2]
    reformatter = VideoReformatter()
    with av.open(file, "w", "mp4") as output:
        stream = output.add_stream("libx264", rate, dict(_X264_OPTIONS))
        stream.height, stream.width = height, width
        # 4:2:0 plays everywhere, but cannot hold an odd size.
        stream.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"
        stream.codec_context.thread_count = 1
        for number, pixels in enumerate(chain([first], rest)):
            check_frame(pixels)
            if pixels.shape[:2] != (height, width):
                raise InputError(
                    f"frame {number} is {pixels.shape}, but the first is {first.shape}"
                )
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(np.ascontiguousarray(in_color(pixels, "rgb")), "rgb24"),
                format=stream.pix_fmt,
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                interpolation=Interpolation.BILINEAR | EXACT,
                threads=1,
            )
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
