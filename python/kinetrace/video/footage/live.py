"""A live source: one connection after another, read on a thread of its own into a buffer."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.video.footage.network import Closed, Connection, Download, Header
from kinetrace.video.footage.url import Address
from kinetrace.video.packets import POLL, Coded, Gap, Item, Source

FIRST_DELAY, LONGEST_DELAY = 0.25, 16.0
# A connection that brought new video for this long starts the delays afresh.
_STEADY = 5.0
# Connections given up that a server still keeps busy with something other than video.
_MOST_LINGERING = 4
MAX_BYTES = 64 << 20
MAX_LAG = 30.0
# What a queued packet takes beside its data.
_OVERHEAD = 1024
_LONGEST_STEP = 10.0
# Packets, at 24 bytes each: over two hours at 30 frames a second.
HISTORY = 1 << 18


def open_url(address: Address, timeout: float, wait: bool = False) -> Source:
    """The server's first answer tells whether it is a live stream or a file to download.

    With `wait`, one that gives no video is taken for a camera that is down.
    """
    connection = Connection(address, timeout)
    answer = connection.first_answer()
    if isinstance(answer, Header):
        return (LiveSource if answer.live else Download)(connection, answer.duration)
    connection.close()
    if wait and not answer.denied:
        return LiveSource(Connection(address, timeout), None)
    raise VideoError(f"{address.name}: {answer.cause}")


class LiveSource(Source):
    """Reconnects until it is closed, its login is refused, or it has played its stated `length`."""

    live = True

    def __init__(self, first: Connection, length: float | None) -> None:
        self.name, self._length = first.address.name, length
        self._buffer, self._replays = PacketBuffer(), ReplayFilter()
        # The reader's thread passes these on, so that the user's code runs on no other.
        self._news: deque[str] = deque(maxlen=100)
        self._closed = threading.Event()
        self._error: Exception | None = None
        # Held while packets are queued, so that none of an abandoned connection follows.
        self._lock = threading.Lock()
        self._undecoded_after: float | None = None
        self._thread = threading.Thread(target=self._run, args=(first,), daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Item]:
        while True:
            running = self._thread.is_alive()
            item = self._buffer.get()
            while self._news:
                yield self._news.popleft()
            # Counted when video goes on, as dropping may last until the next key frame.
            if (isinstance(item, Coded) or not running) and self._buffer.dropped > self.dropped:
                before, self.dropped = self.dropped, self._buffer.dropped
                yield f"too far behind; dropped {self.dropped - before} frames"
            if item is None and not running:
                break
            yield item
        if self._error:
            raise self._error

    def reconnect(self, decoded: float = 0.0) -> None:
        with self._lock:
            self._undecoded_after = decoded
            self._buffer.clear()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(4 * POLL)

    def _run(self, first: Connection) -> None:
        try:
            self._follow(first)
        except Exception as error:
            self._error = error

    def _follow(self, connection: Connection) -> None:
        delay, again = FIRST_DELAY, False
        lingering: list[Connection] = []
        while True:
            try:
                end, began = self._drain(connection, again)
                repeated = self.replaying and began is None
            finally:
                connection.close()
                self.replaying = False
            if self._closed.is_set():
                return
            if connection.played is not None:
                self._buffer.put(Gap.SKIPPED)
                if self._length and abs(connection.played - self._length) < 1:
                    return
            if end.denied:
                raise VideoError(f"{self.name}: {end.cause}; not retried, to avoid a lockout")
            if began and time.monotonic() - began > _STEADY and self._undecoded_after is None:
                delay = FIRST_DELAY
            cause = "the server only repeated earlier video" if repeated else end.cause
            self._news.append(f"{cause or 'the stream ended'}; retrying in {delay:g} s")
            lingering.append(connection)
            while not self._closed.wait(delay):
                lingering = [old for old in lingering if old.is_open]
                if len(lingering) <= _MOST_LINGERING:
                    break
            else:
                return
            with self._lock:
                self._replays.restart(self._undecoded_after)
                self._undecoded_after = None
            connection = Connection(connection.address, connection.timeout)
            delay, again = min(2 * delay, LONGEST_DELAY), True

    def _drain(self, connection: Connection, again: bool) -> tuple[Closed, float | None]:
        """Queues what is new. Returns how the connection ended, and when its new video began."""
        began, joined = None, False
        # The replayed packets since the last key frame, on which the first new one is built.
        held: list[Coded] = []
        held_bytes = 0
        while not self._closed.is_set() and self._undecoded_after is None:
            if isinstance(item := connection.get(), Closed):
                return item, began
            if item is Gap.DAMAGED and began and not self.replaying:
                self._put(item)
            if not isinstance(item, Coded):
                continue
            if item.packet.is_keyframe:
                held, held_bytes, joined = [], 0, True
            if not joined:
                # It gives no frame, but shows the decoder that video is arriving.
                self._put(item)
            elif self._replays.is_replayed(item):
                if began and not self.replaying:
                    self._put(Gap.SKIPPED)
                self.replaying, held_bytes = True, held_bytes + _size(item)
                held.append(replace(item, replayed=True))
                if held_bytes > MAX_BYTES // 2:
                    held.clear()
            else:
                if again and not began:
                    self.reconnects += 1
                    self._news.append("video is back")
                self._put(*held, item)
                began, held, self.replaying = began or time.monotonic(), [], False
        return Closed("closed the connection"), began

    def _put(self, *items: Coded | Gap) -> None:
        with self._lock:
            if self._undecoded_after is None:
                for item in items:
                    self._buffer.put(item)


class PacketBuffer:
    """Putting never waits. Where the decoder is too far behind, the oldest packets go."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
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

    def get(self) -> Coded | Gap | None:
        with self._changed:
            if not (self._items or self._has_dropped):
                self._changed.wait(POLL)
            if self._items and self._now() - self._items[0][0] > MAX_LAG and self._later_key():
                self._drop()
            if self._has_dropped:
                self._has_dropped = False
                return Gap.SKIPPED
            return self._pop() if self._items else None

    def clear(self) -> None:
        with self._changed:
            self._items.clear()
            self._bytes, self._keys, self._has_dropped = 0, 0, True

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
        self._due = max(self._now(), played)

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


class ReplayFilter:
    """Recognises the packets that a server sends again after a reconnection.

    A packet's digest covers all since its key frame, so that equal digests are equal pictures.
    A replay starts at a known picture with its old timestamp. At the opening of a connection an
    earlier timestamp will do, as many servers count from zero for each client. It lasts for as
    long as the packets follow in the known order.
    """

    def __init__(self) -> None:
        # Filled, so that the memory is taken at once and does not seem to leak.
        self._digests = np.full(HISTORY, 1, np.uint64)
        self._stamps = np.full(HISTORY, 1, np.int64)
        self._arrivals = np.full(HISTORY, -1.0)
        self._hash = hashlib.blake2b(digest_size=8)
        self._count = self._known = 0
        self._opening = True
        self._next: int | None = None

    def restart(self, forget_after: float | None) -> None:
        """Begins a connection. Packets of the last one that arrived after that time are new."""
        if forget_after is not None:
            slots = np.arange(max(self._known, self._count - HISTORY), self._count) % HISTORY
            late = slots[self._arrivals[slots] > forget_after]
            self._digests[late] = 1
            self._count -= len(late)
        self._known, self._opening, self._next = self._count, True, None

    def is_replayed(self, coded: Coded) -> bool:
        packet = coded.packet
        if packet.is_keyframe:
            self._hash = hashlib.blake2b(digest_size=8)
        self._hash.update(memoryview(packet))
        digest, stamp, place = int.from_bytes(self._hash.digest()), packet.pts or 0, self._next
        if place is None or self._digests[place % HISTORY] != digest:
            may_start = self._opening or (packet.is_keyframe and not coded.feed.only_pictures)
            place = self._find(digest, stamp) if may_start or place is not None else None
        self._next = None if place is None or place + 1 == self._known else place + 1
        self._opening &= self._next is not None
        if place is None:
            slot = self._count % HISTORY
            self._digests[slot], self._stamps[slot] = digest, stamp
            self._arrivals[slot] = coded.arrival
            self._count += 1
        return place is not None

    def _find(self, digest: int, stamp: int) -> int | None:
        """The number of the latest packet of an earlier connection that this one repeats."""
        if self._known <= max(self._count - HISTORY, 0):
            return None
        slots = np.flatnonzero(self._digests[: self._count] == digest)
        places = self._count - 1 - (self._count - 1 - slots) % HISTORY
        earlier, stamps = places < self._known, self._stamps[slots]
        found = places[earlier & (stamps == stamp)]
        if not len(found) and self._opening:
            found = places[earlier & (stamps > stamp)]
        return int(found.max()) if len(found) else None


def _is_key(item: Coded | Gap) -> bool:
    return isinstance(item, Coded) and item.packet.is_keyframe


def _is_frame(item: Coded | Gap) -> bool:
    return isinstance(item, Coded) and not item.replayed


def _size(item: Coded | Gap) -> int:
    return _OVERHEAD + (item.packet.size if isinstance(item, Coded) else 0)
