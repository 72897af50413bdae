"""Decoding a clip's frames in display order, refusing a file that is not whole."""

import math
from collections.abc import Iterator
from itertools import chain

import av

from kinetrace.errors import InputError
from kinetrace.video.clip import Clip, Color, Size, rate_of
from kinetrace.video.container import is_folder, open_video
from kinetrace.video.images import ImageDecoder
from kinetrace.video.length import has_more_frames
from kinetrace.video.pixels import Converter
from kinetrace.video.reader import Opened, Packet, Reader
from kinetrace.video.restarts import RestartingDecoder


def open_decoder(clip: Clip, fps: float | None, threads: int = 1) -> "Decoder | ImageDecoder":
    """`fps` is the rate of a folder of images. A file has its own."""
    if not isinstance(threads, int) or threads < 1:
        raise InputError(f"threads must be a whole number, 1 or more, got {threads!r}")
    rate = rate_of(clip, fps)
    return ImageDecoder(clip, rate) if is_folder(clip.path) else Decoder(clip, threads)


class Decoder(Reader[av.VideoFrame]):
    def __init__(self, clip: Clip, threads: int) -> None:
        self._threads = threads
        super().__init__(clip, open_video(clip.path, threads))
        self.codec = self.stream.codec_context.codec.canonical_name
        self.fps = float(self.clock.rate)

    def has_more_frames_than(self, limit: int) -> bool:
        """Answers without decoding. Where the header leaves doubt, the packets are counted."""
        seconds = min(self._end, self.duration or math.inf) - self._start
        stated = max(seconds * self.fps, self.indexed_frames)
        return stated > limit and has_more_frames(self.clip, limit)

    def converter(self, color: Color, size: Size | None) -> Converter:
        return Converter(self.geometry, color, size)

    def _open(self) -> Opened:
        return open_video(self.clip.path, self._threads)

    def _read(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        decode = RestartingDecoder(self.stream.codec_context).decode
        try:
            for packet in chain(packets, [None]):
                for frame in decode(packet):
                    self._measure(frame)
                    yield frame
        except av.FFmpegError as error:
            raise self._damaged() from error
