"""A container's video packets, going on past damage and saying where it was."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import av
from av.container import InputContainer

from kinetrace.video.ending import Ending
from kinetrace.video.footage.source import Coded, Feed, Gap
from kinetrace.video.reader import Packet

# Failures in a row before the rest is given up. Each skips a frame, or 64 KiB of MPEG-TS.
_MOST_FAILURES = 20_000
# The parser hands over MPEG-TS's mark of lost data this many packets early at most.
_MARK_LEAD = 3
# More bytes than these lie between two packets of Matroska or FLV only if some were skipped.
_MOST_PADDING = 256


class Demuxer:
    """Gives None for each packet of sound, so that a reader gets its turn while video is absent."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, feed: Feed) -> None:
        self._container, self._stream, self._feed = container, stream, feed
        self.format = container.format.name
        self._chained = self.format in ("matroska,webm", "flv")
        self._stamp: int | None = None
        self._step = self._suspect = self._count = 0
        self._next_byte = 0
        self._reached = 0.0
        self._ending = Ending(self.format)
        self.span = range(0)
        """The bytes in which the video packets so far have started."""
        self.is_blank: Callable[[range], bool] = lambda _: False
        """Looks for a hole in bytes of MPEG-TS, whose counter misses one in sixteen."""

    def read(self, first: Iterable[Packet] = ()) -> Iterator[Coded | Gap | None]:
        """Starts with packets that were read already. Raises FFmpegError if input fails."""
        packets: Iterable[av.Packet[Any]] | None = first
        failures = 0
        while failures < _MOST_FAILURES:
            try:
                for packet in self._container.demux() if packets is None else packets:
                    if packet.size:
                        failures = 0
                        yield from self._take(packet)
                if packets is None:
                    return
            except (av.InvalidDataError, av.error.BlockingIOError, av.error.PatchWelcomeError):
                failures += 1
                yield Gap.DAMAGED
            packets = None

    def ended_early(self) -> bool:
        """Whether the header promised more than has been read."""
        if "mp4" in self.format:
            return self._count < len(self._stream.index_entries)
        if self._chained:
            return self._reached + 1 < (self._container.duration or 0) / av.time_base
        return False

    def ends_in_frame(self, size: int) -> bool:
        """Whether input of so many bytes was cut, in formats whose demuxers do not say."""
        if self.format == "mpegts":
            return all((size - self.span.start) % pitch for pitch in (188, 192, 204))
        return size > self._next_byte if self.format == "yuv4mpegpipe" else self._ending.is_cut()

    def _take(self, packet: "av.Packet[Any]") -> Iterator[Coded | Gap | None]:
        position = packet.pos
        if packet.pts is not None and packet.time_base:
            end = packet.pts + (packet.duration or 0)
            self._reached = max(self._reached, end * float(packet.time_base))
        if position is not None:
            if self._chained and position - (self._next_byte or position) > _MOST_PADDING:
                self._suspect = 1
            self._next_byte = position + packet.size
        if packet.stream_index != self._stream.index:
            yield None
            return
        self._count += 1
        self._ending.add(packet)
        previous = self.span.stop
        if position is not None:
            self.span = range(self.span.start if self.span else position, position + 1)
        if self._follows_hole(packet, range(previous, self.span.stop)):
            yield Gap.DAMAGED
        if packet.is_corrupt and self.format == "mpegts":
            self._suspect = _MARK_LEAD
        elif packet.is_corrupt:
            yield Gap.DAMAGED
            return
        yield Coded(packet, self._feed, time.monotonic())

    def _follows_hole(self, packet: Packet, since_last: range) -> bool:
        """Demuxers step over holes in silence. Bytes and time that are both missing show one."""
        transport = self.format == "mpegts"
        stamp, last, usual = packet.dts if transport else packet.pts, self._stamp, self._step
        suspect, self._suspect = self._suspect, max(self._suspect - 1, 0)
        if stamp is None or last is None:
            self._stamp = stamp
            return False
        step = stamp - last
        if transport:
            self._stamp, self._step = stamp, step
            if usual <= 0 or 0 < step < 1.5 * usual:
                return False
            # Whole streams that were joined are marked too, but go on with a key frame.
            return bool(suspect and not packet.is_keyframe) or self.is_blank(since_last)
        # These have presentation times only, which come out of order.
        self._stamp = max(stamp, last)
        return bool(suspect) and step * self._feed.time_base > 0.5
