"""What a compressed file stores about its frames: motion vectors, and HEVC's coding decisions."""

from kinetrace.errors import VideoError
from kinetrace.video.clip import VideoLike
from kinetrace.video.stored.exported import EXPORTING_CODECS, ExportedReader
from kinetrace.video.stored.parsed import ParsedReader
from kinetrace.video.stored.reader import codec_name, open_stored
from kinetrace.video.stored.stacks import stack_frames

__all__ = ["ParsedReader", "open_parsed", "open_vectors", "stack_frames"]


def open_parsed(path: VideoLike) -> ParsedReader:
    clip, (container, stream) = open_stored(path)
    if (codec := codec_name(stream)) == "hevc":
        return ParsedReader(clip, (container, stream))
    container.close()
    vectors = "stream_motion (method stream) reads its vectors, and " * (codec in EXPORTING_CODECS)
    raise VideoError(
        f"{clip.path}: its codec is {codec}, and only HEVC can be parsed; "
        f"{vectors}encode_features (method hevc) takes any video"
    )


def open_vectors(path: VideoLike) -> ParsedReader | ExportedReader:
    clip, (container, stream) = open_stored(path)
    if (codec := codec_name(stream)) == "hevc":
        return ParsedReader(clip, (container, stream))
    if codec in EXPORTING_CODECS:
        return ExportedReader(clip, (container, stream))
    container.close()
    raise VideoError(
        f"{clip.path}: its codec is {codec}, and vectors can be read only from HEVC, H.264, "
        "MPEG-4, MPEG-2 and MPEG-1; estimate_motion (method motion) takes any video"
    )
