"""The packets of a live source that wait for the decoder."""

import threading
import time
from collections import deque

from kinetrace.video.footage.source import POLL, Coded, Gap

MAX_BYTES = 64 << 20
MAX_LAG = 30.0
# What a queued packet takes beside its data.
OVERHEAD = 1024
_LONGEST_STEP = 10.0


class Backlog:
    """Putting never waits. Where the reader is too far behind, the oldest packets go."""

    def __init__(self) -> None:
        self._items: deque[tuple[float, Coded | Gap]] = deque()
        self._changed = threading.Condition()
        self._bytes = self._keys = 0
        self._due = self._position = 0.0
        self._needs_key = self._has_dropped = False
        self.dropped = 0

    def put(self, item: Coded | Gap) -> None:
        with self._changed:
            self._schedule(item)
            self._needs_key &= not _is_key(item)
            if self._needs_key:
                self.dropped += _is_frame(item)
                return
            self._items.append((self._due, item))
            self._bytes += _size(item)
            self._keys += _is_key(item)
            if self._bytes > MAX_BYTES:
                self._drop()
            self._changed.notify()

    def get(self, wait: float = POLL) -> Coded | Gap | None:
        with self._changed:
            if not (self._items or self._has_dropped):
                self._changed.wait(wait)
            if self._items and time.monotonic() - self._items[0][0] > MAX_LAG and self._later_key():
                self._drop()
            if self._has_dropped:
                self._has_dropped = False
                return Gap.SKIPPED
            return self._pop() if self._items else None

    def clear(self) -> None:
        with self._changed:
            while self._items:
                self._pop()
            self._has_dropped = True

    def _schedule(self, item: Coded | Gap) -> None:
        """Finds when a player would show it. What came early, in a burst, is not yet late."""
        step = 0.0
        if isinstance(item, Coded):
            stamp = item.packet.pts if item.packet.dts is None else item.packet.dts
            if stamp is None:
                step = 1 / float(item.feed.clock.rate)
            else:
                position = stamp * item.feed.time_base
                step, self._position = position - self._position, position
        played = self._due + (step if 0 < step < _LONGEST_STEP else 0) if self._items else 0
        self._due = max(time.monotonic(), played)

    def _later_key(self) -> bool:
        return self._keys > _is_key(self._items[0][1])

    def _drop(self) -> None:
        """Goes on from the newest key frame, or from the next to come if that frees nothing."""
        self._needs_key, self._has_dropped = not self._later_key(), True
        while self._items and (self._needs_key or self._keys > 1 or not _is_key(self._items[0][1])):
            self.dropped += _is_frame(self._pop())

    def _pop(self) -> Coded | Gap:
        item = self._items.popleft()[1]
        self._bytes -= _size(item)
        self._keys -= _is_key(item)
        return item


def _is_key(item: Coded | Gap) -> bool:
    return isinstance(item, Coded) and item.packet.is_keyframe


def _is_frame(item: Coded | Gap) -> bool:
    return isinstance(item, Coded) and not item.replayed


def _size(item: Coded | Gap) -> int:
    return OVERHEAD + (item.packet.size if isinstance(item, Coded) else 0)
