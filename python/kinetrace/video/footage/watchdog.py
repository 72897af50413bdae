"""Noticing that a pipe or a stream has stopped giving frames, and saying why."""

import time
from collections.abc import Iterator

from kinetrace.errors import VideoError
from kinetrace.video.footage.cores import Turn
from kinetrace.video.packets import MOST_REORDERED, Coded, Gap, Item, Source

# A live source gets this long to report its own time-out, which brings the last frames with it.
_GRACE = 0.25
# Seconds. A connection that has brought no key frame by then is not going to.
_LONGEST_KEY_INTERVAL = 300


class Watchdog:
    """A gate that passes every item, and adds news and a break when no frame has come of them."""

    def __init__(self, timeout: float, give_up: float | None, turn: Turn | None = None) -> None:
        self.timeout, self._give_up, self._turn = timeout, give_up, turn
        self._arrival = 0.0
        self._has_key = False
        self.saw_frame()

    def saw_frame(self) -> None:
        self._decoded = self._arrival
        # Only waiting counts, so that a slow consumer is not taken for a silent source.
        self._waited = 0.0
        self._said: str | None = None
        self._count_anew()

    def _count_anew(self) -> None:
        # The packets that have given no frame, and for how many seconds they have kept arriving.
        self._packets, self._arriving = 0, 0.0

    def watch(self, source: Source) -> Iterator[Item]:
        items = self._watch(source)
        return self._turn.gate(items) if self._turn else items

    def _watch(self, source: Source) -> Iterator[Item]:
        began = time.monotonic()
        for item in source:
            self._waited += time.monotonic() - began
            if isinstance(item, Coded) and not item.replayed:
                self._count(item)
            elif isinstance(item, Coded):
                self._has_key = True
            yield item
            yield from self._check(source, ended=item is Gap.SKIPPED)
            if item is Gap.SKIPPED:
                # From here on, the source itself says why it has no video.
                self._has_key, self._said = False, self._said or ""
                self._count_anew()
            began = time.monotonic()

    def _count(self, coded: Coded) -> None:
        if coded.packet.is_keyframe and not self._has_key:
            self._has_key = True
            self._count_anew()
        if self._packets:
            # A pause is not a time of arriving, and a slow camera's first frames may be held back.
            self._arriving += min(coded.arrival - self._arrival, self.timeout / 4)
        self._packets, self._arrival = self._packets + 1, coded.arrival

    def _check(self, source: Source, ended: bool) -> Iterator[Item]:
        """`ended` says that no more will come of the packets so far."""
        overdue = self._waited >= self.timeout + _GRACE
        many = self._packets > 2 * MOST_REORDERED
        lacking = "video"
        if self._packets and not self._has_key:
            lacking = "a key frame"
            if overdue or self._arriving >= self.timeout:
                yield from self._say("video is arriving; waiting for a key frame")
            if self._arriving >= _LONGEST_KEY_INTERVAL:
                self._reconnect(source)
        elif self._arriving >= self.timeout or (many and (ended or overdue)):
            yield from self._say("video is arriving, but it cannot be decoded")
            if self._arriving >= self.timeout and not ended:
                self._reconnect(source)
        elif overdue and self._said is None and not ended:
            yield from self._say(f"no video for {self.timeout:g} s")
        if self._give_up and self._waited >= self._give_up and not source.replaying:
            yield Gap.STALLED
            source.close()
            raise VideoError(f"{source.name}: gave up after {self._give_up:g} s without {lacking}")

    def _say(self, news: str) -> Iterator[Item]:
        if news != self._said:
            self._said = news
            yield news
            yield Gap.STALLED

    def _reconnect(self, source: Source) -> None:
        source.reconnect(self._decoded)
        self._count_anew()
