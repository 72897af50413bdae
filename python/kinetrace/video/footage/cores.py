"""Sharing a few cores among many live sources."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator

from kinetrace.video.packets import Item


class Cores:
    """Sources take turns in the order in which they asked. With a plain semaphore, one that has
    fallen behind would take its core again at once, and starve the others."""

    def __init__(self, count: int) -> None:
        self._free, self._lock = count, threading.Lock()
        self._waiting: deque[threading.Event] = deque()

    def take(self) -> None:
        with self._lock:
            self._free -= 1
            if self._free >= 0:
                return
            self._waiting.append(called := threading.Event())
        called.wait()

    def give_back(self) -> None:
        with self._lock:
            self._free += 1
            if self._waiting:
                self._waiting.popleft().set()


class Turn:
    """One source's claim on the cores. Its owner must `end` it, however the source ends."""

    def __init__(self, cores: Cores) -> None:
        self._cores, self._held = cores, False

    def gate(self, items: Iterable[Item]) -> Iterator[Item]:
        """Holds a core while each item is worked on, and none while waiting for the next."""
        for item in items:
            self._cores.take()
            self._held = True
            yield item
            self.end()

    def end(self) -> None:
        if self._held:
            self._held = False
            self._cores.give_back()
