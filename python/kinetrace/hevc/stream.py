"""Coding features from an HEVC file's own syntax."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kinetrace import _core
from kinetrace.results import CodingFeatures, FrameCoding, MotionField
from kinetrace.video.clip import Clip, FileLike, Size
from kinetrace.video.vectors import VectorReader, open_parsed, stack_frames

VARIABLE_NAMES: tuple[str, ...] = tuple(_core.hevc_variable_names())
_FIELDS = ("type", "qp", "bits", "variables", "vectors", "valid", "depth", "intra", "skip")


def stream_features(path: FileLike) -> CodingFeatures:
    """How each frame of an HEVC file, or of a `Clip` of one, is coded.

    The frames are those of `read_frames`. The eight variables that need pixels are NaN.
    A damaged file gives its good frames, its `losses` and a `DamagedVideoWarning`.
    """
    with open_parsed(path) as reader:
        frames = ((time, frame.content) for time, frame in reader)
        coded = collect(frames, reader.geometry.size, reader.clip)
    reader.warn_of_losses()
    losses = reader.losses
    return replace(coded, losses=losses, motion=replace(coded.motion, losses=losses))


def collect(
    frames: Iterable[tuple[float, Mapping[str, Any]]], size: Size, clip: Clip | None = None
) -> CodingFeatures:
    """The core's results for each frame, as one. Their `clip` is refused if it is too long."""
    times, stacks = stack_frames(clip, frames, _FIELDS)
    return CodingFeatures(
        variables=stacks["variables"],
        names=VARIABLE_NAMES,
        motion=MotionField(stacks["vectors"], stacks["valid"], times, size),
        times=times,
        frame_types=stacks["type"],
        qp=stacks["qp"].astype(np.int64),
        bits=stacks["bits"].astype(np.int64),
        depth=stacks["depth"],
        intra=stacks["intra"],
        skip=stacks["skip"],
    )


class CodingStream(Iterator[FrameCoding]):
    """The iterator that `iter_stream_features` returns."""

    def __init__(self, reader: "VectorReader[_core.ParsedFrame]") -> None:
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


def _each_frame(reader: "VectorReader[_core.ParsedFrame]") -> Generator[FrameCoding]:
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
