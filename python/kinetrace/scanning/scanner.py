"""`Scan`, which joins the stages into one iterator of events."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import groupby
from operator import add
from typing import Self

from kinetrace.errors import KinetraceError
from kinetrace.measures.base import DEFAULT_RATE, thin_out
from kinetrace.results import Event
from kinetrace.scanning.activity import Moment, sort_frames
from kinetrace.scanning.events import Namer, News, join_events
from kinetrace.scanning.interrupts import on_interrupt
from kinetrace.scanning.labelling import split_actions
from kinetrace.scanning.regions import Region
from kinetrace.scanning.shots import split_shots
from kinetrace.scanning.spans import Span
from kinetrace.scanning.view import View
from kinetrace.scanning.windows import Judge
from kinetrace.video.footage import Footage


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
        with on_interrupt(self._interrupt):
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
