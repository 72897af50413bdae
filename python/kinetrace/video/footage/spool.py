"""Keeping the packets that have passed, to decode a stretch of them again.

Files are spooled too: seeking would not find the same frames and times past damage or a reset of
the clock, and in some formats it means reading from the start.
"""

import math
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from operator import itemgetter

import av
from av.video.frame import PictureType

from kinetrace.video.footage.decoding import Picture
from kinetrace.video.footage.recipe import Recipe
from kinetrace.video.footage.source import Coded, Feed
from kinetrace.video.footage.tape import Tape
from kinetrace.video.packets import padded_packet
from kinetrace.video.reader import Packet
from kinetrace.video.restarts import RestartingDecoder

# A packet's number, size and flags, before its bytes; or a frame's number, time and Unix time.
_RECORD = struct.Struct("<qqBdd")
_KEY, _FRESH = 1, 2
_RECENT_KEYS = 64
_SECONDS_BETWEEN_ENTRIES = 0.5
_first = itemgetter(0)


class Spool:
    def __init__(self) -> None:
        self._tape = Tape()
        # From which time on frames can be had by decoding from which position.
        self._entries = [(-math.inf, 0)]
        self._recipes: list[tuple[int, Recipe]] = []
        self._keys: dict[int, int] = {}
        self._refreshing: int | None = None
        self._feed: Feed | None = None

    def add_packet(self, coded: Coded, number: int, fresh: bool) -> None:
        """`fresh` says that the decoder was emptied before it."""
        packet, position = coded.packet, self._tape.end
        last = self._recipes[-1][1] if coded.feed is self._feed else None
        self._feed, recipe = coded.feed, (last or coded.feed.recipe).after(packet)
        if recipe is not last:
            self._recipes.append((position, recipe))
        if packet.is_keyframe:
            self._keys[number] = position
            if len(self._keys) > _RECENT_KEYS:
                del self._keys[next(iter(self._keys))]
        flags = _KEY * packet.is_keyframe | _FRESH * fresh
        self._tape.add(_RECORD.pack(number, packet.size, flags, 0, 0) + bytes(packet))

    def add_frame(self, picture: Picture, time: float, epoch: float | None) -> None:
        self._tape.add(_RECORD.pack(picture.number, 0, 0, time, epoch or 0))
        position = self._keys.get(picture.number)
        if position is not None and picture.frame.pict_type != PictureType.I:
            # With H.264's gradual refresh, the picture is whole only by the next key frame.
            gradual = self._recipes[-1][1].codec == "h264"
            position, self._refreshing = self._refreshing, position if gradual else None
        if position is not None and time - self._entries[-1][0] >= _SECONDS_BETWEEN_ENTRIES:
            self._entries.append((time, position))

    def forget(self, before: float) -> None:
        del self._entries[: _last_up_to(self._entries, before)]
        position = self._entries[0][1]
        del self._recipes[: _last_up_to(self._recipes, position)]
        self._tape.forget(position)

    def close(self) -> None:
        self._tape.close()

    def decode(
        self, start: float, end: float
    ) -> Iterator[tuple[av.VideoFrame, float, float | None]]:
        """Each frame that was added with `start <= time < end`, with its two times."""
        since, position = self._entries[_last_up_to(self._entries, start)]
        wanted = defaultdict(list)
        stop = position
        for at, (number, size, _, time, epoch) in self._records(position, self._tape.end):
            if not size and time >= end:
                break
            if not size and time >= max(start, since):
                wanted[number].append((time, epoch or None))
                stop = at
        for frame in self._frames(position, stop):
            if times := frame.pts is not None and wanted.get(frame.pts):
                yield frame, *times.pop(0)

    def _records(
        self, position: int, stop: int
    ) -> Iterator[tuple[int, tuple[int, int, int, float, float]]]:
        while self._tape.start <= position < stop:
            record = _RECORD.unpack(self._tape.read(position, _RECORD.size))
            yield position, record
            position += _RECORD.size + record[1]

    def _frames(self, start: int, stop: int) -> Iterator[av.VideoFrame]:
        decoder, last = None, None
        for position, (number, size, flags, _, _) in self._records(start, stop):
            if not size:
                continue
            packet = padded_packet(self._tape.read(position + _RECORD.size, size))
            packet.pts, packet.is_keyframe = number, bool(flags & _KEY)
            recipe = self._recipes[_last_up_to(self._recipes, position)][1]
            if last is None or recipe.settings is not last.settings:
                yield from _decode(decoder, None)
                decoder = recipe.decoder()
            elif flags & _FRESH and decoder:
                yield from _decode(decoder, None)
                decoder.flush_buffers()
            if recipe is not last and recipe.update is not None:
                packet.set_sidedata(recipe.update)
            last = recipe
            yield from _decode(decoder, packet)
        yield from _decode(decoder, None)


def _last_up_to(entries: list[tuple[float, int]] | list[tuple[int, Recipe]], key: float) -> int:
    return max(bisect_right(entries, key, key=_first) - 1, 0)


def _decode(decoder: RestartingDecoder | None, packet: "Packet | None") -> list[av.VideoFrame]:
    # The damage was reported when it was first met.
    with suppress(av.FFmpegError):
        return decoder.decode(packet) if decoder else []
    return []
