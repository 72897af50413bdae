"""A live source: one connection after another, drained on a thread into the backlog."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from kinetrace.video.footage import backlog
from kinetrace.video.footage.network import Closed, Connection
from kinetrace.video.footage.replay import History
from kinetrace.video.footage.source import POLL, Coded, Gap, Item, Source

FIRST_DELAY, LONGEST_DELAY = 0.25, 16.0
# A connection that brought new video for this long starts the delays afresh.
_STEADY = 5.0
# Connections given up that a server still keeps busy with something other than video.
_MOST_LINGERING = 4


class LiveSource(Source):
    live = True

    def __init__(self, name: str, first: Connection, connect: Callable[[], Connection]) -> None:
        self.name = name
        self._backlog, self._history = backlog.Backlog(), History()
        # The reader's thread passes these on, so that the user's code runs on no other.
        self._news: deque[str] = deque(maxlen=100)
        self._closed = threading.Event()
        self._error: Exception | None = None
        # Held while a packet is queued, so that none of an abandoned connection follows.
        self._lock = threading.Lock()
        self._undecoded_after: float | None = None
        self._thread = threading.Thread(target=self._run, args=(first, connect), daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Item]:
        while True:
            running = self._thread.is_alive()
            item = self._backlog.get()
            while self._news:
                yield self._news.popleft()
            # Counted when video goes on, as dropping may last until the next key frame.
            if (isinstance(item, Coded) or not running) and self._backlog.dropped > self.dropped:
                before, self.dropped = self.dropped, self._backlog.dropped
                yield f"too far behind; dropped {self.dropped - before} frames"
            if item is None and not running:
                break
            yield item
        if self._error:
            raise self._error

    def reconnect(self, decoded: float = 0.0) -> None:
        with self._lock:
            self._undecoded_after = decoded
            self._backlog.clear()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(4 * POLL)

    def _run(self, first: Connection, connect: Callable[[], Connection]) -> None:
        try:
            self._follow(first, connect)
        except Exception as error:
            self._error = error

    def _follow(self, connection: Connection, connect: Callable[[], Connection]) -> None:
        delay, ending, again = FIRST_DELAY, None, False
        lingering: list[Connection] = []
        while True:
            try:
                cause, began, replayed = self._drain(connection, again)
            finally:
                connection.close()
                self.replaying = False
            if self._closed.is_set():
                return
            if began is not None:
                self._backlog.put(Gap.SKIPPED)
            if began is not None and self._undecoded_after is None:
                delay = FIRST_DELAY if time.monotonic() - began > _STEADY else delay
            if began is not None or replayed:
                if began is None and cause is None and ending == self._history.digest:
                    self._news.append("the stream only repeats itself, so it has finished")
                    return
                ending = None if cause else self._history.digest
            self._news.append(f"{cause or 'the stream ended'}; retrying in {delay:g} s")
            lingering.append(connection)
            while not self._closed.wait(delay):
                lingering = [old for old in lingering if old.is_open]
                if len(lingering) <= _MOST_LINGERING:
                    break
            else:
                return
            with self._lock:
                if self._undecoded_after is not None:
                    self._history.forget_after(self._undecoded_after)
                self._undecoded_after = None
            connection, delay, again = connect(), min(2 * delay, LONGEST_DELAY), True

    def _drain(self, connection: Connection, again: bool) -> tuple[str | None, float | None, bool]:
        """Why the connection ended, when its new video began, and whether any was replayed."""
        self._history.reconnect()
        began, replayed, joined = None, False, False
        # The replayed packets since the last key frame, on which the first new one is built.
        held: list[Coded] = []
        held_bytes = 0
        while not self._closed.is_set():
            if self._undecoded_after is not None:
                return "closed the connection", began, replayed
            if isinstance(item := connection.get(), Closed):
                return item.cause, began, replayed
            if item is Gap.DAMAGED and began is not None and not self.replaying:
                self._backlog.put(item)
            if not isinstance(item, Coded) or not (joined := joined or item.packet.is_keyframe):
                continue
            if item.packet.is_keyframe:
                held, held_bytes = [], 0
            if self._history.is_replayed(item):
                if began is not None and not self.replaying:
                    self._backlog.put(Gap.SKIPPED)
                replayed = self.replaying = True
                held_bytes += item.packet.size + backlog.OVERHEAD
                held.append(replace(item, replayed=True))
                if held_bytes > backlog.MAX_BYTES // 2:
                    held.clear()
                continue
            if began is None:
                began = time.monotonic()
                if again:
                    self.reconnects += 1
                    self._news.append("video is back")
            with self._lock:
                for coded in (*held, item) if self._undecoded_after is None else ():
                    self._backlog.put(coded)
            held, self.replaying = [], False
        return None, began, replayed
