"""`scan`, the loop that reads a source and pushes it to a `Scanner`, and Ctrl-C during that."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from kinetrace.errors import KinetraceError
from kinetrace.results import Event, WindowScores
from kinetrace.scanning.scanner import ModelLike, Scanner
from kinetrace.video.clip import rate_of
from kinetrace.video.footage import Footage, FootageLike, Frame, open_footage
from kinetrace.video.regions import RegionLike
from kinetrace.video.views import View

# `timeout` and other wrappers pass one signal on twice.
_ECHO_SECONDS = 0.05


def scan(
    model: ModelLike,
    source: FootageLike,
    *,
    fps: float | None = None,
    ignore: Iterable[RegionLike] = (),
    min_duration: float = 0.5,
    pause: float = 0.5,
    min_area: float = 0.002,
    window: float | None = None,
    nearest: bool = False,
    on_window: Callable[[WindowScores], object] | None = None,
    timeout: float = 10.0,
    give_up: float | None = None,
    certificate: str | os.PathLike[str] | None = None,
    keep: bool = False,
    notify: Callable[[str], None] | None = None,
    progress: Callable[[float], object] | None = None,
) -> "Scan":
    """The events in long or live video, as they finish.

    `model`, and the arguments from `ignore` to `on_window`, are those of `Scanner`.

    Args:
        source: a file, an array at `fps` frames a second, a pipe, or an RTSP or HTTP address.
        timeout: the seconds of silence after which a stream is opened again.
        give_up: the seconds without video after which a stream is an error. None waits for ever.
        certificate: the file of the one certificate that an https or rtsps camera must show.
        keep: let `Scan.excerpt` give the frames of the latest event.
        notify: called with a line of text when the source is lost, back or damaged.
        progress: called with the seconds scanned, for each frame.

    Example:
        for event in scan("model.ktm", "day.mp4", ignore=["0,0,100%,10%"]):
            print(event.start, event.end, event.label)
    """
    scanner = Scanner(
        model,
        ignore=ignore,
        min_duration=min_duration,
        pause=pause,
        min_area=min_area,
        window=window,
        nearest=nearest,
        on_window=on_window,
    )
    footage = open_footage(
        source,
        fps=fps,
        timeout=timeout,
        give_up=give_up,
        certificate=certificate,
        keep=keep,
        notify=notify,
    )
    return Scan(footage, scanner, progress, rate_of(source, fps))


class Scan:
    """An iterator of `Event`, and a context manager that closes its source.

    Ctrl-C while it works gives the open event first, and raises `KeyboardInterrupt` after it. So
    does an error in the source.
    """

    footage: Footage
    """The source, with its counts of what was dropped or lost."""
    fps: float
    """The rate at which the source is read, if it is an array or a folder of images."""

    def __init__(
        self,
        footage: Footage,
        scanner: Scanner,
        progress: Callable[[float], object] | None,
        fps: float,
    ) -> None:
        self.footage, self.ignored, self.fps = footage, scanner.ignored, fps
        self._scanner, self._progress = scanner, progress
        self._failure: KinetraceError | None = None
        self._ctrl_c = StopSignals(footage.stop, _raise_interrupt)
        self._events = self._run()

    @property
    def seconds(self) -> float:
        """How far the scan has come."""
        return max(self._scanner.time, 0.0)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        # Only the main thread can answer signals, and a program may have an answer of its own.
        in_main = threading.current_thread() is threading.main_thread()
        unanswered = in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        with self._ctrl_c.catching(*[signal.SIGINT] * unanswered):
            return next(self._events)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def excerpt(self, start: float, end: float) -> Iterator[View]:
        """Frames of the latest event again, with the ignored regions painted over."""
        return (View(frame, frame.time, self.ignored) for frame in self.footage.excerpt(start, end))

    def stop(self) -> None:
        """End the scan after its open event. Safe from another thread or a signal handler."""
        self.footage.stop()

    def close(self) -> None:
        self._events.close()
        self.footage.close()

    def _run(self) -> Generator[Event]:
        for frame in self._frames():
            events = self._scanner.push(frame, frame.time) if frame else self._scanner.flush()
            if self._progress and (frame or self.seconds):
                self._progress(self.seconds)
            yield from events
            self.footage.forget(self._scanner.pending_since)
        if self._ctrl_c.received:
            raise KeyboardInterrupt
        if self._failure:
            raise self._failure

    def _frames(self) -> Iterator[Frame | None]:
        """None is a break. The last item is one, however the source ends."""
        try:
            yield from self.footage
        except KinetraceError as error:
            self._failure = error
        yield None


class StopSignals:
    """The first signal calls `stop`, so that open events are finished. Ctrl-C after it calls
    `abort`."""

    received: int | None = None
    """The first signal's number."""

    def __init__(self, stop: Callable[[], object], abort: Callable[[], object]) -> None:
        self._stop, self._abort, self._received_at = stop, abort, 0.0

    @contextmanager
    def catching(self, *numbers: int) -> Iterator[None]:
        before = {number: signal.signal(number, self._answer) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _answer(self, number: int, _: object) -> None:
        if self.received is None:
            self.received, self._received_at = number, time.monotonic()
            self._stop()
        elif number == signal.SIGINT and time.monotonic() - self._received_at > _ECHO_SECONDS:
            self._abort()


def _raise_interrupt() -> None:
    raise KeyboardInterrupt
