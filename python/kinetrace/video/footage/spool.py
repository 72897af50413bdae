"""Keeping the packets that have passed, to copy a stretch of them or decode it again.

Files are spooled too: seeking would not find the same frames and times past damage or a reset of
the clock, and in some formats it means reading from the start.
"""

import copy
import math
import os
import struct
import tempfile
import weakref
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any, Final

import av
from av.packet import PacketSideData
from av.video.frame import PictureType

from kinetrace.errors import OutputError
from kinetrace.video.clip import Size
from kinetrace.video.decoding import DecodeLoop, Picture, PixelDecoder, copy_context
from kinetrace.video.packets import MOST_REORDERED, Coded, Feed, Gap, Packet, padded_packet
from kinetrace.video.remux import Packets, Sample
from kinetrace.video.skipping import Pictures, SkippingDecoder

# A packet's order, size and flags, before its bytes; or a frame's order, flags, time and Unix time.
_RECORD = struct.Struct("<qqBdd")
# A fresh packet or frame is the first after a break. A key frame here is one that is whole.
_KEY, _FRESH = 1, 2
# A frame that has not the size of the first, and a packet that the source's edit list hides.
_RESIZED, _HIDDEN = 4, 8
_UPDATES: Final = ("new_extradata", "palette")
_RECENT_KEYS = 64
_SECONDS_BETWEEN_ENTRIES = 0.5
_SMALLEST_PIECE = 8 << 20


class SpoolingDecoder(SkippingDecoder):
    """Adds each packet to the spool as it takes it."""

    def __init__(self, spool: "Spool", name: str, feed: Feed, patience: float = math.inf) -> None:
        self._spool, self._unused, self._fresh = spool, _with_new_context(feed), True
        super().__init__(name, feed, patience)

    def take(self, coded: Coded, pts: int | None) -> Pictures:
        self._spool.add_packet(coded.packet, self._unused, self._fresh)
        self._fresh = False
        return super().take(coded, pts)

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
        self._size: Size | None = None
        self._broken = False
        # Nothing before this time is kept, for that cause.
        self._lost_until, self._cause = -math.inf, ""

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
        flags = _KEY * packet.is_keyframe | _FRESH * fresh | _HIDDEN * packet.is_discard
        self._add(_RECORD.pack(order, packet.size, flags, 0, 0) + bytes(packet))

    def add_picture(self, picture: Picture[av.VideoFrame] | None) -> None:
        """None is a break in continuity."""
        broken, self._broken = self._broken, picture is None
        if picture is None:
            return
        frame, position = picture.content, self._keys.get(picture.order)
        size = frame.height, frame.width
        self._size = self._size or size
        is_key = position is not None and (picture.still or frame.pict_type == PictureType.I)
        flags = _KEY * is_key | _FRESH * broken | _RESIZED * (size != self._size)
        if not self._add(_RECORD.pack(picture.order, 0, flags, picture.time, picture.wall or 0)):
            return
        if position is not None and not is_key:
            # With H.264's gradual refresh, the picture is whole only by the next key frame.
            gradual = self._feeds[-1][1].codec == "h264"
            position, self._refreshing = self._refreshing, position if gradual else None
        if position is not None and picture.time - self._entries[-1][0] >= _SECONDS_BETWEEN_ENTRIES:
            self._entries.append((picture.time, position))
            if self._lost_until == math.inf:
                self._lost_until, self._entries = picture.time, self._entries[-1:]

    def _add(self, record: bytes) -> bool:
        """A full disk costs the clips of that time, and not the scan. Keeping starts afresh."""
        try:
            self._log.add(record)
        except OSError as error:
            self._lost_until, self._cause = math.inf, error.strerror or ""
            self._log, self._entries = _Log(), [(-math.inf, 0)]
            self._feeds = [(0, feed, update) for _, feed, update in self._feeds[-1:]]
            self._keys, self._refreshing = {}, None
            return False
        return True

    def check(self, start: float) -> None:
        """Raises if video from this time on could not be kept."""
        if start < self._lost_until:
            raise OutputError(f"cannot keep video in a temporary file: {self._cause}")

    def forget(self, before: float) -> None:
        del self._entries[: _last_up_to(self._entries, before)]
        position = self._entries[0][1]
        del self._feeds[: _last_up_to(self._feeds, position)]
        self._log.forget(position)

    def close(self) -> None:
        self._log.close()

    def copy(self) -> "Spool":
        """What is kept now, for another thread to read. Forgetting and closing do not affect it."""
        other = copy.copy(self)
        other._entries, other._feeds = self._entries.copy(), self._feeds.copy()
        other._log = self._log.copy()
        return other

    def packets(self, start: float, end: float, lead_in: float) -> Packets | None:
        """Those that give the frames from `lead_in` before `start`, or from a break, up to `end`.

        None if there are no frames, or if the stream breaks or changes its form among them.
        """
        since, position = self._entries[_last_up_to(self._entries, start - lead_in)]
        packets: list[tuple[int, int, int, int]] = []
        times: dict[int, float] = {}
        keys: set[int] = set()
        shown: list[tuple[float, int]] = []
        later = 0
        for at, (order, size, flags, time, _) in self._records(position, self._log.end):
            if size:
                packets.append((order, at + _RECORD.size, size, flags))
                continue
            times[order] = time
            if flags & _KEY:
                keys.add(order)
            if time >= end and (later := later + 1) > MOST_REORDERED:
                break
            if not max(start - lead_in, since) <= time < end:
                continue
            if flags & _RESIZED or (flags & _FRESH and shown and shown[-1][0] >= start):
                return None
            if flags & _FRESH:
                shown.clear()
            shown.append((time, order))
        if not (shown and self._size):
            return None
        orders = [order for _, order in shown]
        first, last = min(orders), max(orders)
        packets = [packet for packet in packets if packet[0] <= last]
        starts = [
            place
            for place, (order, _, _, flags) in enumerate(packets)
            if order <= first
            and (flags & _FRESH or (order in keys and times[order] <= shown[0][0]))
        ]
        if not (packets := packets[max(starts, default=0) :]):
            return None
        places = (_last_up_to(self._feeds, packets[n][1]) for n in (0, -1))
        feeds = self._feeds[next(places) : next(places) + 1]
        forms = {(feed, _header(feed, update)) for _, feed, update in feeds}
        cuts = (flags & (_FRESH | _HIDDEN) for order, *_, flags in packets if order > first)
        if len(forms) > 1 or any(cuts):
            return None
        samples = [
            Sample(partial(self._log.read, at), size, bool(flags & _KEY), times.get(order))
            for order, at, size, flags in packets
        ]
        return Packets(samples, [time for time, _ in shown], end, *forms.pop(), self._size)

    def decode(self, start: float, end: float) -> Iterator[Picture[av.VideoFrame]]:
        """Each picture that was added with `start <= time < end`, and is still kept."""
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


def _header(feed: Feed, update: PacketSideData | None) -> bytes:
    is_new = update is not None and update.data_type == "new_extradata"
    return bytes(update if update and is_new else feed.context.extradata or b"")


def _last_up_to(entries: list[Any], key: float) -> int:
    return max(bisect_right(entries, key, key=itemgetter(0)) - 1, 0)


class _Piece:
    """A temporary file that lasts for as long as any log holds it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.file.close)


class _Log:
    """Bytes that are added at one end and given up at the other, in files that have no name.

    What was added in one call is read back by its position, in whole or in part.
    """

    def __init__(self) -> None:
        self.end = 0
        self._starts: list[int] = []
        self._pieces: list[_Piece] = []

    @property
    def start(self) -> int:
        return self._starts[0] if self._starts else self.end

    def add(self, data: bytes) -> None:
        # Pieces grow with what is kept, so that few files are ever open.
        most = max(_SMALLEST_PIECE, (self.end - self.start) // 4)
        if not self._pieces or self.end - self._starts[-1] > most:
            self._pieces.append(_Piece())
            self._starts.append(self.end)
        rest = memoryview(data)
        while rest:
            rest = rest[self._pieces[-1].file.write(rest) :]
        self.end += len(data)

    def read(self, position: int, size: int) -> bytes:
        piece = bisect_right(self._starts, position) - 1
        return os.pread(self._pieces[piece].file.fileno(), size, position - self._starts[piece])

    def forget(self, before: int) -> None:
        while len(self._starts) > 1 and self._starts[1] <= before:
            del self._starts[0], self._pieces[0]

    def copy(self) -> "_Log":
        other = copy.copy(self)
        other._starts, other._pieces = self._starts.copy(), self._pieces.copy()
        return other

    def close(self) -> None:
        self._starts, self._pieces = [], []
