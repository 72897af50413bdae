"""The readers: a whole video at once, or a frame at a time."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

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
    TimedFrame,
    VideoLike,
    as_clip,
    check_color,
    checked_size,
    focus_in,
    focus_of,
    frames_of,
    paths_of,
    rate_of,
    too_few_frames,
)
from kinetrace.video.container import open_bytes
from kinetrace.video.frames import ImageFootage, frame_shape, open_file, working_frames
from kinetrace.video.images import list_frames
from kinetrace.video.length import (
    RESERVED_BYTES,
    GrowingArray,
    check_length,
    has_more_frames,
    stack,
    too_long,
)
from kinetrace.video.regions import paint_over
from kinetrace.video.scale import resize


@dataclass(frozen=True)
class VideoInfo:
    size: Size
    """(height, width) of the frames that the readers give."""
    fps: float
    """The nominal frame rate. Frames need not be evenly spaced."""
    duration: float | None
    """The file's length in seconds according to its header, if that has one."""
    codec: str


def probe(path: FileLike, *, fps: float | None = None) -> VideoInfo:
    """Describes a video from its header and first frame. `fps` is the rate of a folder."""
    clip = as_clip(path)
    with open_file(clip, fps) as footage:
        if isinstance(footage, ImageFootage):
            return VideoInfo(footage.size, rate_of(clip, fps), footage.length, "images")
        source = footage.source
        feed = source.feed
        return VideoInfo(footage.size, float(feed.clock.rate), source.length(), feed.codec)


def source_files(path: FileLike) -> list[Path]:
    """The regular files that are read for this video. It has none if it cannot be found."""
    try:
        files = paths_of(path)
        if files and as_clip(path).is_folder:
            files = [file for _, file in list_frames(files[0])]
        return [file for file in files if file.is_file()]
    except (OSError, VideoError):
        return []


def content_digest(path: FileLike) -> str | None:
    """The same for two videos only if their bytes are. None if they cannot be read."""
    try:
        if not (clip := as_clip(path)).is_folder:
            return _file_digest(clip)
        frames = [(place, _file_digest(Clip(file))) for place, file in list_frames(clip.path)]
    except (OSError, VideoError):
        return None
    return f"images {hashlib.sha256(repr(frames).encode()).hexdigest()}"


def _file_digest(clip: Clip) -> str:
    if not clip.data and not clip.path.is_file():
        raise FileNotFoundError(clip.path)
    with open_bytes(clip) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_frames(
    path: FileLike,
    *,
    color: Color = "gray",
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    size: Size | None = None,
    threads: int = 1,
) -> Pixels:
    """The frames with `start <= time < end`, as uint8 (T, H, W) grey or (T, H, W, 3) RGB.

    Frames are full range, in display order and orientation, and resized if `size` =
    (height, width) is given. `threads` is the number of decoder threads. In place of a
    file's path, `path` may be its bytes, a binary file object, or a folder of numbered images at
    `fps` frames a second.
    """
    clip, advice = as_clip(path, start, end), "use iter_frames, a time range or a smaller size"
    return _load(clip, color, fps, _checked(color, size), threads, advice)[0]


def iter_frames(
    path: FileLike,
    *,
    color: Color = "gray",
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    size: Size | None = None,
    threads: int = 1,
) -> Iterator[Pixels]:
    """The frames of `read_frames` one at a time, in bounded memory. Each is a new array."""
    clip = as_clip(path, start, end)
    timed = iter_timed_frames(clip, color=color, fps=fps, size=size, threads=threads)
    return (frame for _, frame in timed)


def iter_timed_frames(
    video: VideoLike,
    *,
    color: Color = "gray",
    fps: float | None = None,
    size: Size | None = None,
    threads: int = 1,
) -> Iterator[TimedFrame]:
    """(seconds, frame) for each frame of a file or an array. Rows are contiguous.

    A file has its own times, counted from its first frame even in a clip that starts later.
    Those of a folder of images or an array come from `fps`. An array's frames may be views of it.
    """
    rate, size = rate_of(video, fps), _checked(color, size)
    if (source := frames_of(video)) is None or focus_of(video).ignore:
        shape = (lambda _: size) if size else None
        video = as_clip(video) if source is None else video
        return working_frames(video, shape=shape, color=color, fps=rate, threads=threads)
    check_video(source)
    frames = (in_color(frame, color) for frame in source)
    return ((i / rate, resize(frame, size) if size else frame) for i, frame in enumerate(frames))


def load_grey(
    video: VideoLike, *, fps: float | None = None, min_frames: int = 1, threads: int = 1
) -> tuple[Pixels, NDArray[np.float64]]:
    """A file or an array as uint8 (T, H, W) with contiguous rows, and each frame's time.

    A grey array that has such rows is not copied.
    """
    rate, advice = rate_of(video, fps), "use iter_growth, iter_frames or a time range"
    if (source := frames_of(video)) is not None:
        check_video(source)
        if len(source) < min_frames:
            raise too_few_frames(source, len(source), min_frames)
        check_length(source, max(math.prod(source.shape[1:3]), 8), advice)  # A time has 8 bytes.
        if focus_of(video).ignore:
            return stack(working_frames(video, fps=rate))
        return grey_video(source), np.arange(len(source), dtype=np.float64) / rate
    clip = as_clip(video)
    frames, times = _load(clip, "gray", rate, None, threads, advice)
    if len(frames) < min_frames:
        raise too_few_frames(clip, len(frames), min_frames)
    return frames, times


def _checked(color: Color, size: Size | None) -> Size | None:
    check_color(color)
    return None if size is None else checked_size(size)


def _load(
    clip: Clip, color: Color, fps: float | None, size: Size | None, threads: int, advice: str
) -> tuple[Pixels, NDArray[np.float64]]:
    with open_file(clip, fps, threads) as footage:
        shape = frame_shape(size or footage.size, color)
        ignored = focus_in(clip, footage.size).ignore
        most = limits.MAX_VIDEO_BYTES // math.prod(shape)
        if isinstance(footage, ImageFootage):
            listed, stated = len(footage.files), float(len(footage.files))
        else:
            listed, stated = footage.source.indexed_frames(), footage.source.stated_frames()
        if stated > most and has_more_frames(clip, most, fps=fps):
            raise too_long(clip, limits.MAX_VIDEO_BYTES, most, advice)
        if stated < RESERVED_BYTES / math.prod(shape):
            listed = max(listed, math.ceil(stated))
        times: list[float] = []
        try:
            frames = GrowingArray(shape, np.uint8, min(listed, most), most)
            for frame in filter(None, footage):
                if len(times) == most:
                    raise too_long(clip, limits.MAX_VIDEO_BYTES, most, advice)
                paint_over(frame.write(frames.add()), ignored, frame.size)
                times.append(frame.time)
        except MemoryError:
            raise VideoError(f"{clip}: is too long to hold in the free memory; {advice}") from None
    return frames.finish(), np.array(times)
