"""The readers: a whole video at once, or a frame at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import VideoError
from kinetrace.video import limits
from kinetrace.video.arrays import check_video, grey_video, in_color
from kinetrace.video.clip import (
    Clip,
    Color,
    FileLike,
    Pixels,
    Size,
    VideoLike,
    as_clip,
    check_color,
    checked_fps,
    checked_size,
    too_few_frames,
)
from kinetrace.video.decode import Decoder
from kinetrace.video.pixels import Converter
from kinetrace.video.scale import resize
from kinetrace.video.tensors import as_array


@dataclass(frozen=True)
class VideoInfo:
    size: Size
    """(height, width) of the frames that the readers give."""
    fps: float
    """The nominal frame rate. Frames need not be evenly spaced."""
    duration: float | None
    """The file's length in seconds according to its header, if that has one."""
    codec: str


def probe(path: FileLike) -> VideoInfo:
    """Describes a file from its header and first frame."""
    with Decoder(as_clip(path)) as decoder:
        codec = decoder.stream.codec_context.codec.canonical_name
        return VideoInfo(decoder.geometry.size, float(decoder.clock.rate), decoder.duration, codec)


def read_frames(
    path: FileLike,
    *,
    color: Color = "gray",
    start: float | None = None,
    end: float | None = None,
    size: Size | None = None,
    threads: int = 1,
) -> Pixels:
    """The frames with `start <= time < end`, as uint8 (T, H, W) grey or (T, H, W, 3) RGB.

    Frames are full range, in display order and orientation, and resized if `size` =
    (height, width) is given. `threads` is the number of decoder threads.
    """
    return _load(as_clip(path, start, end), color, _checked(color, size), threads)[0]


def iter_frames(
    path: FileLike,
    *,
    color: Color = "gray",
    start: float | None = None,
    end: float | None = None,
    size: Size | None = None,
    threads: int = 1,
) -> Iterator[Pixels]:
    """The frames of `read_frames` one at a time, in bounded memory. Each is a new array."""
    timed = _stream_file(as_clip(path, start, end), color, _checked(color, size), threads)
    return (frame for _, frame in timed)


def iter_timed_frames(
    video: VideoLike,
    *,
    color: Color = "gray",
    fps: float | None = None,
    size: Size | None = None,
    threads: int = 1,
) -> Iterator[tuple[float, Pixels]]:
    """(seconds, frame) for each frame of a file or an array. Rows are contiguous.

    A file has its own times, counted from its first frame even in a clip that starts later.
    An array's come from `fps`, and its frames may be views of it.
    """
    rate, size = checked_fps(fps), _checked(color, size)
    source = as_array(video)
    if not isinstance(source, np.ndarray):
        return _stream_file(as_clip(source), color, size, threads)
    check_video(source)
    frames = (in_color(frame, color) for frame in source)
    return ((i / rate, resize(frame, size) if size else frame) for i, frame in enumerate(frames))


def load_grey(
    video: VideoLike, *, fps: float | None = None, min_frames: int = 1, threads: int = 1
) -> tuple[Pixels, NDArray[np.float64]]:
    """A file or an array as uint8 (T, H, W) with contiguous rows, and each frame's time.

    A grey array that has such rows is not copied.
    """
    rate = checked_fps(fps)
    source = as_array(video)
    if isinstance(source, np.ndarray):
        check_video(source)
        if len(source) < min_frames:
            raise too_few_frames(source, len(source), min_frames)
        return grey_video(source), np.arange(len(source), dtype=np.float64) / rate
    clip = as_clip(source)
    frames, times = _load(clip, "gray", None, threads)
    if len(frames) < min_frames:
        raise too_few_frames(clip, len(frames), min_frames)
    return frames, times


def _checked(color: Color, size: Size | None) -> Size | None:
    check_color(color)
    return None if size is None else checked_size(size)


def _stream_file(
    clip: Clip, color: Color, size: Size | None, threads: int
) -> Iterator[tuple[float, Pixels]]:
    with Decoder(clip, threads) as decoder:
        convert = Converter(decoder.geometry, color, size)
        for time, frame in decoder:
            out = np.empty(convert.shape, np.uint8)
            convert(frame, out)
            yield time, out


def _load(
    clip: Clip, color: Color, size: Size | None, threads: int
) -> tuple[Pixels, NDArray[np.float64]]:
    with Decoder(clip, threads) as decoder:
        convert = Converter(decoder.geometry, color, size)
        shape = convert.shape
        most = limits.MAX_VIDEO_BYTES // math.prod(shape)
        limit = f"the limit of {limits.MAX_VIDEO_BYTES / 2**30:g} GiB ({most} frames of this size)"
        if decoder.has_more_frames_than(most):
            raise _too_large(clip, limit)
        times: list[float] = []
        try:
            frames = np.empty((min(decoder.indexed_frames, most), *shape), np.uint8)
            for count, (time, frame) in enumerate(decoder):
                if count == most:
                    raise _too_large(clip, limit)
                if count == len(frames):
                    # In place: a large block is remapped, not copied. No view of it is alive.
                    frames.resize((min(count + count // 4 + 4, most), *shape), refcheck=False)
                convert(frame, frames[count])
                times.append(time)
        except MemoryError:
            raise _too_large(clip, "the free memory") from None
    frames.resize((len(times), *shape), refcheck=False)
    return frames, np.array(times)


def _too_large(clip: Clip, limit: str) -> VideoError:
    return VideoError(
        f"{clip}: too long to hold in memory, over {limit}; "
        "use iter_frames, a time range or a smaller size"
    )
