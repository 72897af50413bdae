"""A file as a source, whole or not."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import av

from kinetrace.errors import VideoError
from kinetrace.video.clip import Clip
from kinetrace.video.container import open_video
from kinetrace.video.footage.demux import Demuxer
from kinetrace.video.footage.source import Coded, Feed, Gap, Item, Source
from kinetrace.video.footage.url import printable
from kinetrace.video.reader import Opened, Packet, Reader
from kinetrace.video.structure import check_structure, check_transport_stream


class _Seeker(Reader[av.VideoFrame]):
    """Finds the first frame, which sets the clock, and the key frame before a clip's start."""

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        self._taken: list[Packet] | None = None
        super().__init__(clip, self._open())

    def demuxer(self) -> tuple[Demuxer, Iterable[Packet]]:
        """A demuxer at that key frame, and the packets that it has to start with."""
        if self._start > 0 and self.clock.stamped:
            self._seek()
        first: Iterable[Packet] = ()
        if self._taken is None:
            self._reopen()
        else:
            self.stream.codec_context.flush_buffers()
            first = chain(self._taken, self._rest)
        feed = Feed(self._container, self.stream)
        feed.clock, feed.clock_started = self.clock, True
        return Demuxer(self._container, self.stream, feed), first

    def _open(self) -> Opened:
        return open_video(self.clip.path, whole=False)

    def _usable(self, packets: Iterable[Packet], from_start: bool) -> Iterator[Packet]:
        self._taken, self._rest = None if from_start else [], iter(packets)
        if from_start:
            feed = Feed(self._container, self.stream)
            items = Demuxer(self._container, self.stream, feed).read()
            self._rest = (item.packet for item in items if isinstance(item, Coded))
        waiting = self.clock.may_reset
        with suppress(av.FFmpegError):
            for packet in self._rest:
                waiting = waiting and not packet.is_keyframe
                if packet.size and not waiting:
                    if self._taken is not None:
                        self._taken.append(packet)
                    yield packet

    def _read(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        for packet in chain(packets, [None]):
            with suppress(av.FFmpegError):
                for frame in self.stream.codec_context.decode(packet):
                    self._measure(frame)
                    yield frame


class FileSource(Source):
    may_stall = False

    def __init__(self, clip: Clip) -> None:
        self.name = printable(str(clip))
        self._path = clip.path
        self._seeker = _Seeker(clip)
        self._size = clip.path.stat().st_size
        self._at_end = False
        self.start, self.end = float(clip.start or 0), float(clip.end or self.end)
        if whole := self._seeker.duration:
            self.duration = max(min(whole, self.end) - self.start, 0)
        try:
            self._demuxer, self._first = self._seeker.demuxer()
        except BaseException:
            self.close()
            raise
        self._demuxer.is_blank = lambda span: (self._check(span) or "").startswith("damaged")

    def __iter__(self) -> Iterator[Item]:
        try:
            yield from self._demuxer.read(self._first)
        except av.FFmpegError:
            yield Gap.DAMAGED
        self._at_end = True

    def fault(self) -> str | None:
        span = self._demuxer.span
        first = span.start if self.start else 0
        fault = self._check(range(first, sys.maxsize if self._at_end else span.stop))
        if fault and (self._at_end or not fault.startswith("truncated")):
            return fault
        if (
            self._at_end
            and self._demuxer.format != "mpegts"
            and self._demuxer.ends_in_frame(self._size)
        ):
            return "truncated: the file ends in the middle of a frame"
        return None

    def close(self) -> None:
        self._seeker.__exit__()

    def _check(self, span: range) -> str | None:
        check = check_transport_stream if self._demuxer.format == "mpegts" else check_structure
        try:
            check(self._path, span)
        except VideoError as error:
            return str(error).removeprefix(f"{self._path}: ")
        except OSError as error:
            return f"could not be checked for damage: {error.strerror}"
        return None
