"""Sorting frames into stretches of movement and stillness, looking at few of them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kinetrace.motion.movement import LOOK_INTERVAL, SlowPictures, Watcher
from kinetrace.scanning.view import View

# Seconds of stillness that are part of an action, as at the bottom of a bend.
LONGEST_REST = 0.45
# No frame for this many seconds, and this many times the interval before, is a gap.
_GAP, _GAP_FACTOR = 0.75, 3


@dataclass(eq=False)
class Moment:
    """A frame, and the time until the next one."""

    view: View
    end: float
    amount: float = 0.0
    """The share of the picture that moves."""
    active: bool = False
    """Whether it is in a stretch of movement, of which short rests are part."""

    @property
    def start(self) -> float:
        return self.view.time


def sort_frames(views: Iterable[View], min_area: float) -> Iterator[Moment]:
    """Every frame, under a second late, or two where pictures are repeated."""
    sorter, last, interval = None, None, math.inf
    for view in views:
        gap = view.time - last.time if last else math.inf
        if sorter and last and gap > max(_GAP, _GAP_FACTOR * interval):
            # Many recorders store no frames while nothing happens.
            yield from sorter.rest()
            yield Moment(last, view.time)
            sorter = None
        if sorter:
            yield from sorter.push(view)
        else:
            sorter = _Sorter(view, min_area)
        last, interval = view, gap
    if sorter:
        yield from sorter.rest()


class _Sorter:
    """For frames without a gap. A look tells of the one before it, so frames wait for two."""

    def __init__(self, first: View, min_area: float) -> None:
        self._watcher, self._min_area = Watcher(first.grey), min_area
        self._slow = SlowPictures()
        self._waiting = deque([Moment(first, first.time)])
        self._looks = (first.time, first.time)
        self._moved_until = -math.inf

    def push(self, view: View) -> Iterator[Moment]:
        last = self._waiting[-1]
        last.end = view.time
        self._waiting.append(Moment(view, 2 * view.time - last.start))
        earlier, latest = self._looks
        if view.time - latest < LOOK_INTERVAL:
            return
        if (amount := self._watcher.look(view.grey)) >= self._min_area and amount:
            reach = min(latest - earlier, view.time - latest) + 1e-6
            self._mark(latest - reach, latest + reach, amount)
        slow = self._slow.look(view.time, self._watcher.changes)
        if slow and slow.share >= self._min_area:
            self._mark(slow.start, max(slow.end, self._moved_until), slow.share)
        self._looks = (latest, view.time)
        resting = latest - self._moved_until <= LONGEST_REST
        undecided = min(self._moved_until, latest) if resting else latest
        undecided = min(undecided, self._slow.settled(view.time))
        while self._waiting[0].end <= undecided:
            yield self._waiting.popleft()

    def rest(self) -> Iterator[Moment]:
        """The frames still waiting when the footage ends. A change soon after movement is more."""
        if self._watcher.changing and self._looks[0] - self._moved_until <= LONGEST_REST:
            self._mark(self._looks[1], math.inf, self._min_area)
        yield from self._waiting

    def _mark(self, start: float, end: float, amount: float) -> None:
        joined = start - self._moved_until <= LONGEST_REST
        for moment in self._waiting:
            if moment.start >= start and moment.end <= end:
                moment.active, moment.amount = True, max(moment.amount, amount)
            elif joined and moment.start < start and moment.end > min(start, self._moved_until):
                moment.active = True
        self._moved_until = end
