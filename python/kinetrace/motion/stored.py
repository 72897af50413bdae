"""The motion vectors that a compressed file already holds."""

from kinetrace.results import MotionField
from kinetrace.video.clip import FileLike
from kinetrace.video.vectors import open_vectors, stack_frames


def stream_motion(path: FileLike) -> MotionField:
    """The vectors stored in an HEVC, H.264, MPEG-4, MPEG-2 or MPEG-1 file, or in a `Clip` of one.

    The frames are those of `read_frames`. Intra blocks are not valid, nor are MPEG-4 B frames.
    A damaged file gives its good frames, its `losses` and a `DamagedVideoWarning`.
    """
    with open_vectors(path) as reader:
        frames = ((time, frame.content) for time, frame in reader)
        times, stacks = stack_frames(reader.clip, frames, ("vectors", "valid"))
    reader.warn_of_losses()
    size = reader.geometry.size
    return MotionField(stacks["vectors"], stacks["valid"], times, size, reader.losses)
