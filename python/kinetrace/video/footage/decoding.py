"""Decoding packets that may be damaged, and telling the sound frames from the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import av

from kinetrace.video.footage.source import Coded, Feed

# More packets than any decoder holds back.
_REMEMBERED = 256


class _Sent(NamedTuple):
    pts: int | None
    key: bool
    replayed: bool


class Picture(NamedTuple):
    frame: av.VideoFrame
    number: int
    """That of the packet which it came from."""
    key: bool
    damaged: bool
    after_damage: bool
    """It is the key frame at which a damaged stretch ends."""


class Decoding:
    """Everything from damage up to the next key frame counts as damaged, as it is built on it."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self._waiting = feed.clock.may_reset
        self._sent: dict[int, _Sent] = {}
        self._number = -1
        self._damage: range | None = None

    @property
    def damaged(self) -> bool:
        """Whether there has been damage and no key frame since."""
        return self._damage is not None

    @property
    def is_fresh(self) -> bool:
        return not self._sent

    def wants(self, coded: Coded) -> bool:
        """A broadcast is joined at any point, and decodes from its first key frame."""
        self._waiting = self._waiting and not coded.packet.is_keyframe
        return not self._waiting

    def miss(self) -> None:
        """Notes that something is missing before the next packet."""
        self._mark(self._number + 1, self._number + 1)

    def decode(self, coded: Coded, number: int) -> Iterator[Picture]:
        packet, self._number = coded.packet, number
        self._sent[number] = _Sent(packet.pts, packet.is_keyframe, coded.replayed)
        self._sent.pop(number - _REMEMBERED, None)
        # A frame has its packet's pts, which so tells which packet that was.
        packet.pts = number
        return self._pictures(coded)

    def flush(self) -> Iterator[Picture]:
        return self._pictures(None)

    def _pictures(self, coded: Coded | None) -> Iterator[Picture]:
        try:
            frames = self.feed.decoder.decode(coded.packet if coded else None)
        except av.FFmpegError:
            self._mark(self._number, self._number + 1)
            return
        for frame in frames:
            number = frame.pts if frame.pts in self._sent else self._number
            assert number is not None
            frame.pts, key, replayed = self._sent[number]
            if frame.is_corrupt:
                self._mark(number, number + 1)
            mended = self._damage is not None and key and number >= self._damage.stop
            if mended:
                self._damage = None
            damaged = self._damage is not None and number >= self._damage.start
            if damaged:
                # A frame that was decoded before the damage may be shown in the midst of it.
                self._mark(0, 0)
            if not replayed:
                yield Picture(frame, number, key, damaged, mended)

    def _mark(self, start: int, stop: int) -> None:
        if self._damage is not None:
            start, stop = min(start, self._damage.start), max(stop, self._damage.stop)
        self._damage = range(start, stop)
