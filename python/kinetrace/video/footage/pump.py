"""Reading on a thread of its own, as FFmpeg cannot be interrupted while it waits."""

import queue
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import av.logging

from kinetrace.video.packets import POLL

Value = TypeVar("Value")
_AHEAD = 8


@dataclass(frozen=True)
class End:
    error: Exception | None = None


class Pump(Generic[Value]):
    """Runs a generator a few values ahead of its reader. The thread never holds up an exit."""

    def __init__(self, make: Callable[[], Generator[Value, None, None]]) -> None:
        self._queue: queue.Queue[Value | End] = queue.Queue(_AHEAD)
        self._closed = False
        self.thread = threading.Thread(target=self._run, args=(make,), daemon=True)
        self.thread.start()

    def get(self) -> Value | End | None:
        """The next value, or None if there is none for a moment."""
        try:
            return self._queue.get(timeout=POLL)
        except queue.Empty:
            return None

    def close(self, wait: float = 0) -> None:
        """The generator is closed as soon as it next gives a value."""
        self._closed = True
        with suppress(queue.Empty):
            while True:
                self._queue.get_nowait()
        self.thread.join(wait)

    def _run(self, make: Callable[[], Generator[Value, None, None]]) -> None:
        end = End()
        # FFmpeg's log, if a program has turned it on, quotes URLs and requests.
        with av.logging.Capture() as log:
            try:
                with closing(make()) as values:
                    for value in values:
                        log.clear()
                        if not self._put(value):
                            return
            except Exception as error:
                end = End(error)
        self._put(end)

    def _put(self, value: Value | End) -> bool:
        while not self._closed:
            with suppress(queue.Full):
                self._queue.put(value, timeout=POLL)
                return True
        return False
