"""Opening a file as a video, and nothing but that file."""

import os
import stat
import warnings
from pathlib import Path, PurePath
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from kinetrace.errors import VideoError, is_misplaced_url
from kinetrace.video.limits import FRAME_LIMIT, MAX_FRAME_PIXELS, frame_fits
from kinetrace.video.structure import check_structure

VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".apng", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v"}
    | {".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v"}
    | {".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut"}
    | {".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)

# FFmpeg also has demuxers that draw text as video, and ones that open whatever files and URLs a
# playlist or a pattern names. Only those listed here get to read a header. The audio formats are
# among them so that a sound file is refused as what it is.
DEMUXERS = (
    "apng,asf,av1,avi,dhav,dv,flv,gif,h261,h263,h264,hevc,ivf,jpeg_pipe,live_flv,m4v,matroska,"
    "mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,nut,obu,ogg,rm,vc1,vvc,wtv,yuv4mpegpipe,"
    "aac,ac3,aiff,flac,mp3,wav"
)
_OPEN_OPTIONS = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
# With room for the padding that decoders add before they compare.
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS * 9 // 8)}
_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails


def is_video_name(name: str) -> bool:
    return PurePath(name.strip()).suffix.lower() in VIDEO_SUFFIXES


def is_folder(path: Path) -> bool:
    """Unlike `Path.is_dir` it never raises, which leaves it to opening to name the cause."""
    return os.path.isdir(path)  # noqa: PTH112


def open_container(
    source: Any, options: dict[str, str], demuxer: str | None = None
) -> InputContainer:
    """Opens a URL or a file object for reading. `options` go to the protocol and the demuxer."""
    settings: dict[str, Any] = {"container_options": options, "options": DECODER_OPTIONS}
    if av.__version__.startswith("18."):
        # Otherwise a title in another encoding is an error.
        settings["metadata_errors"] = "replace"
    else:
        # Which options apply depends on the format, and that is not known before opening.
        warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)
    container: InputContainer = av.open(source, "r", demuxer, **settings)
    return container


def open_video(
    path: Path, threads: int = 1, *, whole: bool = True
) -> tuple[InputContainer, av.VideoStream]:
    """The open file, which the caller closes, and its video stream, ready to decode.

    Unless it must be `whole`, a cut file is refused only if it cannot be opened.
    """
    check_file(path)
    if whole:
        check_structure(path)
    try:
        container = open_container(f"file:{path}", _OPEN_OPTIONS)
    except av.FFmpegError as error:
        check_structure(path)
        raise VideoError(f"{path}: not a video, or its header is damaged") from error
    try:
        stream = video_stream(path, container)
    except VideoError:
        container.close()
        raise
    set_up(stream.codec_context, threads)
    return container, stream


def stated_duration(container: InputContainer, stream: av.VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None


def set_up(decoder: av.VideoCodecContext, threads: int = 1) -> None:
    decoder.thread_count = threads
    decoder.thread_type = "AUTO"
    decoder.options = dict(DECODER_OPTIONS)
    if decoder.name in ("hevc", "mjpeg"):
        # These skip what they cannot decode without marking the frame, unless told to fail.
        decoder.options["err_detect"] = "explode"


def check_frame_size(path: Path | str, height: int, width: int) -> None:
    if not frame_fits(height, width):
        raise VideoError(f"{path}: frames of {width}x{height} are over the limit of {FRAME_LIMIT}")


def check_file(path: Path) -> int:
    """Its size, if it is a regular file that holds something."""
    if is_misplaced_url(path):
        raise VideoError(f"{path}: no such file; only scan reads a URL")
    try:
        status = path.stat()
    except (FileNotFoundError, ValueError):
        raise VideoError(f"{path}: no such file") from None
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    if stat.S_ISDIR(status.st_mode):
        raise VideoError(f"{path}: is a directory, not a video file")
    if not stat.S_ISREG(status.st_mode):
        raise VideoError(f"{path}: is a pipe or a device, not a video file")
    if status.st_size == 0:
        raise VideoError(f"{path}: the file is empty")
    return status.st_size


def video_stream(path: Path | str, container: InputContainer) -> av.VideoStream:
    streams = [stream for stream in container.streams.video if not stream.disposition & _PICTURES]
    if not streams:
        cause = "only audio, no video stream" if container.streams.audio else "no video stream"
        raise VideoError(f"{path}: has {cause}")
    # A cover may also be stored as a track of one frame.
    stream = max(streams, key=lambda s: (s.frames != 1, bool(s.disposition & Disposition.default)))
    if not stream.codec_context:
        raise VideoError(f"{path}: there is no decoder for its video codec")
    check_frame_size(path, stream.codec_context.height, stream.codec_context.width)
    return stream
