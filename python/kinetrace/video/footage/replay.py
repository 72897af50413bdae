"""Recognising the packets that a server sends again after a reconnection."""

import hashlib

import numpy as np

from kinetrace.video.footage.source import Coded

# Packets, at 24 bytes each: over two hours at 30 frames a second.
CAPACITY = 1 << 18


class History:
    """A packet's digest covers all since its key frame, so that equal digests are equal pictures.

    A replay starts at a known picture with its old timestamp. At the opening of a connection an
    earlier timestamp will do, as many servers count from zero for each client. It lasts for as
    long as the packets follow in the known order.
    """

    def __init__(self) -> None:
        # Filled, so that the memory is taken at once and does not seem to leak.
        self._digests = np.full(CAPACITY, 1, np.uint64)
        self._stamps = np.full(CAPACITY, 1, np.int64)
        self._arrivals = np.full(CAPACITY, -1.0)
        self._count = 0
        self._hash = hashlib.blake2b(digest_size=8)
        self.digest = 0
        """That of the latest packet."""
        self._known = 0
        self.reconnect()

    def forget_after(self, arrival: float) -> None:
        """Forgets the latest connection's packets that came after this time."""
        slots = np.arange(max(self._known, self._count - CAPACITY), self._count) % CAPACITY
        late = slots[self._arrivals[slots] > arrival]
        self._digests[late] = 1
        self._count -= len(late)

    def reconnect(self) -> None:
        self._known = self._count
        self._opening = True
        self._next: int | None = None

    def is_replayed(self, coded: Coded) -> bool:
        packet = coded.packet
        if packet.is_keyframe:
            self._hash = hashlib.blake2b(digest_size=8)
        self._hash.update(memoryview(packet))
        self.digest, stamp = int.from_bytes(self._hash.digest()), packet.pts or 0
        place = self._next
        if place is None or self._digests[place % CAPACITY] != self.digest:
            may_start = packet.is_keyframe and not coded.feed.only_pictures
            place = self._find(stamp) if self._opening or may_start or place is not None else None
        self._next = None if place is None or place + 1 == self._known else place + 1
        self._opening &= self._next is not None
        if place is None:
            slot = self._count % CAPACITY
            self._digests[slot], self._stamps[slot] = self.digest, stamp
            self._arrivals[slot] = coded.arrival
            self._count += 1
        return place is not None

    def _find(self, stamp: int) -> int | None:
        """The number of the latest packet of an earlier connection that this one repeats."""
        if self._known <= max(self._count - CAPACITY, 0):
            return None
        slots = np.flatnonzero(self._digests[: self._count] == self.digest)
        places = self._count - 1 - (self._count - 1 - slots) % CAPACITY
        earlier, stamps = places < self._known, self._stamps[slots]
        found = places[earlier & (stamps == stamp)]
        if not len(found) and self._opening:
            found = places[earlier & (stamps > stamp)]
        return int(found.max()) if len(found) else None
