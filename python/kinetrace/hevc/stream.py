"""Coding features from an HEVC file's own syntax."""

from collections.abc import Generator, Iterator

import numpy as np

from kinetrace.hevc.collect import VARIABLE_NAMES
from kinetrace.results import CodingFeatures, FrameCoding, MotionField
from kinetrace.video.clip import FileLike
from kinetrace.video.stored import ParsedReader, open_parsed, stack_frames

_FIELDS = ("type", "qp", "bits", "variables", "vectors", "valid", "depth", "intra", "skip")


def stream_features(path: FileLike) -> CodingFeatures:
    """How each frame of an HEVC file, or of a `Clip` of one, is coded.

    The frames are those of `read_frames`. The eight variables that need pixels are NaN.
    A damaged file gives its good frames, its `losses` and a `DamagedVideoWarning`.
    """
    with open_parsed(path) as reader:
        frames = ((time, frame.content) for time, frame in reader)
        times, stacks = stack_frames(reader.clip, frames, _FIELDS)
    reader.warn_of_losses()
    size, losses = reader.geometry.size, reader.losses
    return CodingFeatures(
        variables=stacks["variables"],
        names=VARIABLE_NAMES,
        motion=MotionField(stacks["vectors"], stacks["valid"], times, size, losses),
        times=times,
        frame_types=stacks["type"],
        qp=stacks["qp"].astype(np.int64),
        bits=stacks["bits"].astype(np.int64),
        depth=stacks["depth"],
        intra=stacks["intra"],
        skip=stacks["skip"],
        losses=losses,
    )


class CodingStream(Iterator[FrameCoding]):
    """The iterator that `iter_stream_features` returns."""

    def __init__(self, reader: ParsedReader) -> None:
        self._reader, self._frames = reader, _each_frame(reader)
        self._warned = False
        self.frame_size = reader.geometry.size

    @property
    def losses(self) -> tuple[str, ...]:
        """What has been lost so far."""
        return self._reader.losses

    def __next__(self) -> FrameCoding:
        frame = next(self._frames, None)
        # At the first sign, as the caller may stop before the end.
        if not self._warned and self.losses:
            self._warned = True
            self._reader.warn_of_losses()
        if frame is None:
            raise StopIteration
        return frame


def iter_stream_features(path: FileLike) -> CodingStream:
    """The frames of `stream_features` one at a time, in memory that does not grow with length."""
    return CodingStream(open_parsed(path))


def _each_frame(reader: ParsedReader) -> Generator[FrameCoding]:
    with reader:
        for time, stored in reader:
            frame = stored.content
            yield FrameCoding(
                time=time,
                frame_type=frame["type"],
                qp=frame["qp"],
                bits=frame["bits"],
                variables=frame["variables"],
                vectors=frame["vectors"],
                valid=frame["valid"],
                depth=frame["depth"],
                intra=frame["intra"],
                skip=frame["skip"],
            )
