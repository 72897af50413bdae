"""`scan`, which joins the stages into one iterator of events."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from operator import add
from typing import TYPE_CHECKING, Self, TypeAlias

from kinetrace.checks import check_number
from kinetrace.errors import DtypeError, InputError, KinetraceError
from kinetrace.extraction.working import DEFAULT_RATE, thin_out
from kinetrace.results import Event
from kinetrace.scanning.activity import Moment, sort_frames
from kinetrace.scanning.events import Namer, News, join_events
from kinetrace.scanning.labelling import split_actions
from kinetrace.scanning.regions import Region, RegionLike
from kinetrace.scanning.shots import split_shots
from kinetrace.scanning.spans import Span
from kinetrace.scanning.view import View
from kinetrace.scanning.windows import Judge
from kinetrace.video.footage import Footage, FootageLike, open_footage

if TYPE_CHECKING:
    from kinetrace.recognizer import Recognizer

ModelLike: TypeAlias = "Recognizer | str | os.PathLike[str] | None"

_LONGEST_PAUSE = 24 * 3600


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
    timeout: float = 10.0,
    give_up: float | None = None,
    keep: bool = False,
    notify: Callable[[str], None] | None = None,
    progress: Callable[[float], object] | None = None,
) -> "Scan":
    """The events in long or live video, as they finish.

    Args:
        model: a `Recognizer` or its file, or None to find movement without naming it.
        source: a file, an array at `fps` frames a second, a pipe, or an RTSP or HTTP address.
        ignore: regions `(x, y, width, height)`, in pixels or as text such as "0,0,25%,10%".
        min_duration: the seconds that an event must last.
        pause: the seconds of stillness that end an event.
        min_area: the share of the picture that must move.
        window: the seconds that the model sees at once. By default, as long as its training clips.
        nearest: name the nearest class even for movement unlike any.
        timeout: the seconds of silence after which a stream is opened again.
        give_up: the seconds without video after which a stream is an error. None waits for ever.
        keep: let `Scan.excerpt` give the frames of the latest event.
        notify: called with a line of text when the source is lost, back or damaged.
        progress: called with the seconds scanned, for each frame.
    """
    regions = [Region(given) for given in ([ignore] if isinstance(ignore, str) else ignore)]
    check_number("min_duration", min_duration, 0, math.inf)
    check_number("pause", pause, 0, _LONGEST_PAUSE)
    check_number("min_area", min_area, 0, 1)
    judge = None if model is None else Judge(_trained(model), window)
    name = Namer(judge.classes, judge.window, nearest) if judge else Namer(None, 0, nearest)
    footage = open_footage(
        source, fps=fps, timeout=timeout, give_up=give_up, keep=keep, notify=notify
    )
    return Scan(footage, judge, name, regions, min_area, pause, min_duration, progress)


class Scan:
    """An iterator of `Event`, and a context manager that closes its source.

    Ctrl-C while it works gives the open event first, and raises `KeyboardInterrupt` after it. So
    does an error in the source.
    """

    footage: Footage
    """The source, with its counts of what was dropped or lost."""
    seconds: float
    """How far the scan has come."""
    ignored: list[Region]

    def __init__(
        self,
        footage: Footage,
        judge: Judge | None,
        name: Namer,
        ignored: list[Region],
        min_area: float,
        pause: float,
        min_duration: float,
        progress: Callable[[float], object] | None,
    ) -> None:
        self.footage, self.seconds = footage, 0.0
        self._judge, self.ignored, self._progress = judge, ignored, progress
        self._given_until = 0.0
        self._ending: BaseException | None = None
        self._events = join_events(self._spans(min_area, pause), name, pause, min_duration)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        self.footage.forget(self._given_until)
        with _on_interrupt(self._interrupt):
            event = next(self._events, None)
        if event is None:
            ending, self._ending = self._ending, None
            raise ending or StopIteration
        self._given_until = event.end
        return event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def excerpt(self, start: float, end: float) -> Iterator[View]:
        """Frames of the latest event again, with the ignored regions painted over."""
        return (View(frame, self.ignored) for frame in self.footage.excerpt(start, end))

    def stop(self) -> None:
        """End the scan after its open event. Safe from another thread or a signal handler."""
        self.footage.stop()

    def close(self) -> None:
        self._events.close()
        self.footage.close()

    def _interrupt(self) -> None:
        if isinstance(self._ending, KeyboardInterrupt):
            raise KeyboardInterrupt
        self._ending = KeyboardInterrupt()
        self.stop()

    def _spans(self, min_area: float, pause: float) -> Iterator[News]:
        rate = self._judge.rate if self._judge else DEFAULT_RATE
        for unbroken, views in groupby(self._views(), bool):
            if not unbroken:
                continue
            timed = thin_out(((view.time, view) for view in views if view), rate)
            moments = self._counted(sort_frames((view for _, view in timed), min_area))
            for active, run in groupby(moments, lambda moment: moment.active):
                if active:
                    yield from self._actions(run)
                    continue
                still_since = math.inf
                for moment in run:
                    yield moment.end
                    still_since = min(still_since, moment.start)
                    if moment.start > still_since + pause:
                        self.footage.forget(moment.start)
            yield math.inf

    def _actions(self, stretch: Iterator[Moment]) -> Iterator[News]:
        if self._judge is None:
            yield reduce(add, (Span.of([moment]) for moment in stretch))
            return
        for shot in split_shots(stretch):
            yield from split_actions(self._judge.steps(shot), self._judge.window)

    def _views(self) -> Iterator[View | None]:
        try:
            for frame in self.footage:
                yield View(frame, self.ignored) if frame else None
        except KinetraceError as error:
            self._ending = error

    def _counted(self, moments: Iterable[Moment]) -> Iterator[Moment]:
        for moment in moments:
            self.seconds = moment.end
            if self._progress:
                self._progress(self.seconds)
            yield moment


def _trained(model: ModelLike) -> "Recognizer":
    from kinetrace.recognizer import Recognizer

    if isinstance(model, str | os.PathLike):
        return Recognizer.load(model).set_params(jobs=1)  # type: ignore[no-any-return]
    if not isinstance(model, Recognizer):
        raise DtypeError(f"model must be a Recognizer, a path or None, not {type(model).__name__}")
    if not hasattr(model, "classes_"):
        raise InputError("the model has not been trained")
    return model


@contextmanager
def _on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """Answers Ctrl-C in the block, unless the program has an answer of its own."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
