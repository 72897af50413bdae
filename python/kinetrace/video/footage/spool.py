"""Keeping the packets that have passed, to decode a stretch of them again.

Files are spooled too: seeking would not find the same frames and times past damage or a reset of
the clock, and in some formats it means reading from the start.
"""

import copy
import math
import os
import struct
import tempfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import IO, Any, Final

import av
from av.packet import PacketSideData
from av.video.frame import PictureType

from kinetrace.errors import OutputError
from kinetrace.video.decoding import DecodeLoop, Picture, PixelDecoder, copy_context
from kinetrace.video.packets import Coded, Feed, Gap, Packet, padded_packet

# A packet's order, size and flags, before its bytes; or a frame's order, time and Unix time.
_RECORD = struct.Struct("<qqBdd")
_KEY, _FRESH = 1, 2
_UPDATES: Final = ("new_extradata", "palette")
_RECENT_KEYS = 64
_SECONDS_BETWEEN_ENTRIES = 0.5
_SMALLEST_PIECE = 8 << 20


class SpoolingDecoder(PixelDecoder):
    """Adds each packet to the spool as it decodes it."""

    def __init__(self, spool: "Spool", name: str, feed: Feed) -> None:
        self._spool, self._unused, self._fresh = spool, _with_new_context(feed), True
        super().__init__(name, feed)

    def decode(self, packet: "Packet | None") -> list[Picture[av.VideoFrame] | Gap]:
        if packet is not None:
            self._spool.add_packet(packet, self._unused, self._fresh)
            self._fresh = False
        return super().decode(packet)

    def reset(self) -> None:
        super().reset()
        self._fresh = True


class Spool:
    def __init__(self, name: str) -> None:
        self._name, self._log = name, _Log()
        # From which time on frames can be had by decoding from which position.
        self._entries = [(-math.inf, 0)]
        # From which position on: the feed, and what came beside a packet and holds for later ones.
        self._feeds: list[tuple[int, Feed, PacketSideData | None]] = []
        self._keys: dict[int, int] = {}
        self._refreshing: int | None = None

    def add_packet(self, packet: Packet, feed: Feed, fresh: bool) -> None:
        """`fresh` says that the decoder was emptied before it."""
        position, order = self._log.end, packet.pts or 0
        update = next((packet.get_sidedata(k) for k in _UPDATES if packet.has_sidedata(k)), None)
        if update is not None or not self._feeds or self._feeds[-1][1] is not feed:
            self._feeds.append((position, feed, update))
        if packet.is_keyframe:
            self._keys[order] = position
            if len(self._keys) > _RECENT_KEYS:
                del self._keys[next(iter(self._keys))]
        flags = _KEY * packet.is_keyframe | _FRESH * fresh
        self._log.add(_RECORD.pack(order, packet.size, flags, 0, 0) + bytes(packet))

    def add_picture(self, picture: Picture[av.VideoFrame]) -> None:
        self._log.add(_RECORD.pack(picture.order, 0, 0, picture.time, picture.wall or 0))
        position = self._keys.get(picture.order)
        if position is not None and picture.content.pict_type != PictureType.I:
            # With H.264's gradual refresh, the picture is whole only by the next key frame.
            gradual = self._feeds[-1][1].codec == "h264"
            position, self._refreshing = self._refreshing, position if gradual else None
        if position is not None and picture.time - self._entries[-1][0] >= _SECONDS_BETWEEN_ENTRIES:
            self._entries.append((picture.time, position))

    def forget(self, before: float) -> None:
        del self._entries[: _last_up_to(self._entries, before)]
        position = self._entries[0][1]
        del self._feeds[: _last_up_to(self._feeds, position)]
        self._log.forget(position)

    def close(self) -> None:
        self._log.close()

    def decode(self, start: float, end: float) -> Iterator[Picture[av.VideoFrame]]:
        """Each picture that was added with `start <= time < end`."""
        since, position = self._entries[_last_up_to(self._entries, start)]
        wanted = defaultdict[int | None, list[tuple[float, float | None]]](list)
        stop = position
        for at, (order, size, _, time, wall) in self._records(position, self._log.end):
            if not size and time >= end:
                break
            if not size and time >= max(start, since):
                wanted[order].append((time, wall or None))
                stop = at
        # Any damage was reported when it was first met.
        loop = DecodeLoop(partial(PixelDecoder, self._name), spreads=False)
        for picture in loop.run(self._packets(position, stop)):
            if isinstance(picture, Picture) and (times := wanted.get(picture.pts)):
                picture.time, picture.wall = times.pop(0)
                yield picture

    def _records(
        self, position: int, stop: int
    ) -> Iterator[tuple[int, tuple[int, int, int, float, float]]]:
        while self._log.start <= position < stop:
            record = _RECORD.unpack(self._log.read(position, _RECORD.size))
            yield position, record
            position += _RECORD.size + record[1]

    def _packets(self, start: int, stop: int) -> Iterator[Coded | Gap]:
        last = None
        for position, (order, size, flags, _, _) in self._records(start, stop):
            if not size:
                continue
            packet = padded_packet(self._log.read(position + _RECORD.size, size))
            packet.pts, packet.is_keyframe = order, bool(flags & _KEY)
            _, feed, update = entry = self._feeds[_last_up_to(self._feeds, position)]
            if last is None or feed is not last[1]:
                again = _with_new_context(feed)
            if entry is not last and update is not None:
                packet.set_sidedata(update)
            last = entry
            if flags & _FRESH:
                yield Gap.SKIPPED
            yield Coded(packet, again, 0)


def _with_new_context(feed: Feed) -> Feed:
    other = copy.copy(feed)
    other.context = copy_context(feed.context)
    return other


def _last_up_to(entries: list[Any], key: float) -> int:
    return max(bisect_right(entries, key, key=itemgetter(0)) - 1, 0)


class _Log:
    """Bytes that are added at one end and given up at the other, in files that have no name.

    What was added in one call is read back by its position, in whole or in part.
    """

    def __init__(self) -> None:
        self.end = 0
        self._starts: list[int] = []
        self._files: list[IO[bytes]] = []

    @property
    def start(self) -> int:
        return self._starts[0] if self._starts else self.end

    def add(self, data: bytes) -> None:
        # Pieces grow with what is kept, so that few files are ever open.
        most = max(_SMALLEST_PIECE, (self.end - self.start) // 4)
        try:
            if not self._files or self.end - self._starts[-1] > most:
                self._files.append(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
                self._starts.append(self.end)
            rest = memoryview(data)
            while rest:
                rest = rest[self._files[-1].write(rest) :]
        except OSError as error:
            raise OutputError(f"cannot keep video in a temporary file: {error.strerror}") from error
        self.end += len(data)

    def read(self, position: int, size: int) -> bytes:
        piece = bisect_right(self._starts, position) - 1
        return os.pread(self._files[piece].fileno(), size, position - self._starts[piece])

    def forget(self, before: int) -> None:
        while len(self._starts) > 1 and self._starts[1] <= before:
            del self._starts[0]
            self._files.pop(0).close()

    def close(self) -> None:
        self._starts.clear()
        while self._files:
            self._files.pop().close()
