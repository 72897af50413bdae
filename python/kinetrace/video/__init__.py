"""Videos as frames and times, from files and arrays. PyAV enters here and nowhere else."""

from kinetrace.video.clip import DEFAULT_FPS, ArrayClip, Clip, Color, VideoLike
from kinetrace.video.container import VIDEO_SUFFIXES
from kinetrace.video.limits import MAX_FRAME_PIXELS, MAX_FRAME_SIDE, MAX_VIDEO_BYTES
from kinetrace.video.read import (
    VideoInfo,
    content_digest,
    iter_frames,
    iter_timed_frames,
    load_grey,
    probe,
    read_frames,
    source_files,
)
from kinetrace.video.scale import resize
from kinetrace.video.write import write_timed_video, write_video

__all__ = [
    "DEFAULT_FPS",
    "MAX_FRAME_PIXELS",
    "MAX_FRAME_SIDE",
    "MAX_VIDEO_BYTES",
    "VIDEO_SUFFIXES",
    "ArrayClip",
    "Clip",
    "Color",
    "VideoInfo",
    "VideoLike",
    "content_digest",
    "iter_frames",
    "iter_timed_frames",
    "load_grey",
    "probe",
    "read_frames",
    "resize",
    "source_files",
    "write_timed_video",
    "write_video",
]
