"""Naming spans, and joining them into events."""

import math
from collections.abc import Generator, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from kinetrace.results import MOVEMENT, UNKNOWN, Event
from kinetrace.scanning.spans import Span

_INSTANT = 1e-6


class Ongoing(NamedTuple):
    """The next span so far."""

    span: Span


News: TypeAlias = Span | Ongoing | float
"""A finished span, an unfinished one, or a time up to which nothing more has moved."""


class Namer:
    """`classes` is None without a model. With `nearest`, no event is unknown."""

    def __init__(self, classes: Sequence[object] | None, window: float, nearest: bool) -> None:
        self._classes, self._window, self._nearest = classes, window, nearest

    def agree(self, first: Span, second: Span) -> bool:
        """Whether they may be one event. A part of a window looks unknown just for being short."""
        if self(first).label == self(second).label:
            return True
        alike = first.probabilities.argmax() == second.probabilities.argmax()
        least = self._window if alike else self._window / 2
        short = any(span.seconds < least and span.odds < span.judged for span in (first, second))
        return short and second.start - first.end < _INSTANT

    def __call__(self, span: Span) -> Event:
        label, score, nearest = UNKNOWN, 0.0, None
        if self._classes is None:
            label, score = MOVEMENT, span.moving / span.seconds
        elif span.judged:
            score = float(span.probabilities.max()) / span.judged
            nearest = str(self._classes[int(span.probabilities.argmax())])
            if self._nearest or span.odds >= span.judged:
                label = nearest
        start, end, peak = (round(time, 6) for time in (span.start, span.end, span.peak[1]))
        return Event(start, end, label, min(score, 1.0), peak, span.wall_start, nearest)


def join_events(
    items: Iterable[News], name: Namer, pause: float, min_duration: float
) -> Generator[Event]:
    """Joins spans of one label that are at most `pause` apart, and gives each event as soon as
    nothing more can join it."""

    def joins(held: Span, span: Span) -> bool:
        gap = span.start - held.end
        # A scrap, as beside a cut, is too short to have a label of its own.
        if gap < _INSTANT and min(held.seconds, span.seconds) < min_duration:
            return True
        return gap < pause + _INSTANT and name.agree(held, span)

    held: Span | None = None
    for item in chain(items, [math.inf]):
        span = item.span if isinstance(item, Ongoing) else item
        if held and not (joins(held, span) if isinstance(span, Span) else span < held.end + pause):
            if held.seconds > min_duration - _INSTANT:
                yield name(held)
            held = None
        if isinstance(item, Span):
            held = held + item if held else item
