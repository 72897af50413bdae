"""Decoding a clip's frames in display order, refusing a file that is not whole."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain

import av

from kinetrace.errors import InputError
from kinetrace.video.clip import Clip
from kinetrace.video.container import open_video
from kinetrace.video.reader import Opened, Packet, Reader


class Decoder(Reader[av.VideoFrame]):
    def __init__(self, clip: Clip, threads: int = 1) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"threads must be a whole number, 1 or more, got {threads!r}")
        self._threads = threads
        super().__init__(clip, open_video(clip.path, threads))

    def has_more_frames_than(self, limit: int) -> bool:
        """Answers without decoding. Where the header leaves doubt, the packets are counted."""
        seconds = min(self._end, self.duration or math.inf) - self._start
        if max(seconds * self.clock.rate, self.indexed_frames) <= limit:
            return False
        container, stream = open_video(self.clip.path)
        count = 0
        with closing(container), suppress(av.FFmpegError):
            for number, packet in enumerate(container.demux(stream)):
                stamp = packet.dts if self.clock.stamped else None
                time = number / self.clock.rate if stamp is None else self.clock.seconds_at(stamp)
                count += packet.size > 0 and not packet.is_discard and time >= self._start
                if count > limit or time >= self._end:
                    break
        return count > limit

    def _open(self) -> Opened:
        return open_video(self.clip.path, self._threads)

    def _read(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        decode = self.stream.codec_context.decode
        try:
            for packet in chain(packets, [None]):
                for frame in decode(packet):
                    self._measure(frame)
                    yield frame
        except av.FFmpegError as error:
            raise self._damaged() from error
