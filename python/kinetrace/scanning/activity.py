"""The two stages that look at the picture without a model: for movement, and for cuts."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from kinetrace.motion.movement import (
    LONGEST_REPEAT,
    LOOK_INTERVAL,
    SlowPictures,
    Watcher,
    changed_share,
)
from kinetrace.scanning.selection import Zone
from kinetrace.tracking import Subject
from kinetrace.video.views import View

LONGEST_REST = 0.45
"""Seconds of stillness that are part of an action, as at the bottom of a bend."""

# No frame for this many seconds, and this many times the interval before, is a gap.
_GAP, _GAP_FACTOR = 0.75, 3
# A cut changes this many times as many pixels as any picture within reach of it, and then some.
_CUT_FACTOR, _REACH, _LEAST_SHARE = 1.45, 5, 0.003
# In seconds: the most that the pictures after it are waited for, so slow cameras are not late.
_LONGEST_WAIT = 0.4 - 1e-3
_REPEAT_SHARE = 0.0003
# In grey levels, by how much a pixel must differ to count towards those shares.
_CUT_LEVELS = 30


@dataclass(eq=False)
class MarkedFrame:
    """A frame, which lasts until the next one, and whether anything moves in it."""

    view: View
    end: float
    amount: float = 0.0
    """The share of the picture that moves."""
    active: bool = False
    """Whether it is in a stretch of movement, of which short rests are part."""
    subject: Subject | None = None
    """Whose movement it is. None stands for the whole picture."""
    others: Sequence[Subject] = ()
    zones: frozenset[str] = frozenset()
    """Those that the subject stands in, or for the whole picture those where something moves."""

    @property
    def start(self) -> float:
        return self.view.time


Marked = TypeVar("Marked", bound=MarkedFrame)


def is_gap(interval: float, usual: float) -> bool:
    """Many recorders store no frames while nothing happens."""
    return interval > max(_GAP, _GAP_FACTOR * usual)


class ActivityDetector:
    """Marks every frame as moving or still, and looks at only five a second.

    Delay: a look tells of the one before it, and a rest may be part of the movement. That is
    under a second, or two where pictures are repeated.
    """

    def __init__(self, min_area: float, zones: Sequence[Zone] = ()) -> None:
        self._min_area, self._zones = min_area, zones
        self._waiting: deque[MarkedFrame] = deque()
        self._interval = math.inf
        self.idle = False
        """Whether nothing at all moved at the last look."""

    def push(self, view: View) -> list[MarkedFrame]:
        if not self._waiting:
            self._begin(view)
            return []
        last = self._waiting[-1]
        usual, self._interval = self._interval, view.time - last.start
        if is_gap(self._interval, usual):
            marked = [*self.flush(), MarkedFrame(last.view, view.time)]
            self._begin(view)
            return marked
        last.end = view.time
        self._waiting.append(MarkedFrame(view, 2 * view.time - last.start))
        if view.time - self._looks[1] < LOOK_INTERVAL:
            return []
        undecided, marked = self._look(view), []
        while self._waiting[0].end <= undecided:
            marked.append(self._waiting.popleft())
        return marked

    def flush(self) -> list[MarkedFrame]:
        """No look will confirm the last change, so it counts if it came soon after movement."""
        if self._waiting and self._watcher.changing and self._is_resting(self._looks[0]):
            self._mark(self._looks[1], math.inf, self._min_area)
        marked, self._waiting = list(self._waiting), deque()
        return marked

    def _begin(self, first: View) -> None:
        self._watcher, self._slow, self.idle = Watcher(first.grey), SlowPictures(), False
        self._changed = deque([np.zeros(self._watcher.changes.shape, bool)] * 2, maxlen=2)
        self._looks, self._moved_until = (first.time, first.time), -math.inf
        self._waiting.append(MarkedFrame(first, first.time))

    def _look(self, view: View) -> float:
        """Marks what this look shows to have moved. Gives the time from which marks may change."""
        earlier, latest = self._looks
        amount = 0.0 if view.still else self._watcher.look(view.grey)
        if self._zones and self._watcher.changing:
            self._changed.append(self._watcher.changes != 0)
        if amount >= self._min_area and amount:
            reach = min(latest - earlier, view.time - latest) + 1e-6
            self._mark(latest - reach, latest + reach, amount)
        slow = None if view.still else self._slow.look(view.time, self._watcher.changes)
        if slow and slow.share >= self._min_area:
            self._mark(slow.start, max(slow.end, self._moved_until), slow.share)
        self._looks = (latest, view.time)
        undecided = min(self._moved_until, latest) if self._is_resting(latest) else latest
        undecided = min(undecided, self._slow.settled(view.time))
        self.idle = not amount and undecided >= latest
        return undecided

    def _is_resting(self, time: float) -> bool:
        return time - self._moved_until <= LONGEST_REST

    def _mark(self, start: float, end: float, amount: float) -> None:
        joined, size = self._is_resting(start), self._waiting[0].view.size
        moving = self._changed[0] & self._changed[1]  # A light or a cut changes a block only once.
        zones = {zone.name for zone in self._zones if moving[zone.mask(size, moving.shape)].any()}
        for frame in self._waiting:
            if frame.start >= start and frame.end <= end:
                frame.active, frame.amount = True, max(frame.amount, amount)
                frame.zones |= zones
            elif joined and frame.start < start and frame.end > min(start, self._moved_until):
                frame.active = True
        self._moved_until = end


class CutDetector(Generic[Marked]):
    """Divides movement into shots where the picture jumps, as at a cut or a lamp switched on.
    It gives the frames back, with None after each shot.

    Delay: six pictures, but from a slow camera one picture and 0.4 s; or until a still frame. A
    picture is a frame and its repeats, beside which it would be a jump.
    """

    def __init__(self, needed: bool = True) -> None:
        """Only a model's windows need shots. Otherwise frames pass at once, and unconverted."""
        self._needed = needed
        self._picture: list[Marked] = []
        self._change = 0.0  # the share of the pixels that changed as that picture came
        self._before: deque[float] = deque(maxlen=_REACH)  # the changes of the last that were given
        self._waiting: deque[tuple[float, list[Marked]]] = deque()

    def push(self, frames: Iterable[Marked]) -> list[Marked | None]:
        return [settled for frame in frames for settled in self._take(frame)]

    def _take(self, frame: Marked) -> list[Marked | None]:
        if not (frame.active and self._needed):
            return [*self.flush(), frame]
        settled: list[Marked | None] = []
        if self._picture:
            before, after = self._picture[-1].view.grey, frame.view.grey
            change = changed_share(before, after, _CUT_LEVELS)
            lasted = frame.start - self._picture[0].start
            if self._change < _LEAST_SHARE or change > _REPEAT_SHARE or lasted > LONGEST_REPEAT:
                settled = self._end_picture()
                self._change = change
        self._picture.append(frame)
        return settled

    def flush(self) -> list[Marked | None]:
        if not self._picture:
            return []
        settled = self._end_picture()
        while self._waiting:
            settled += self._settle()
        self._before.clear()
        return [*settled, None]

    def _end_picture(self) -> list[Marked | None]:
        self._waiting.append((self._change, self._picture))
        due, self._picture, self._change = self._picture[0].start - _LONGEST_WAIT, [], 0.0
        settled: list[Marked | None] = []
        while len(self._waiting) > _REACH or self._waiting[0][1][0].start <= due:
            settled += self._settle()
        return settled

    def _settle(self) -> list[Marked | None]:
        change, picture = self._waiting.popleft()
        around = max([0.0, *self._before, *(later for later, _ in self._waiting)])
        self._before.append(change)
        return [None, *picture] if change > _CUT_FACTOR * around + _LEAST_SHARE else [*picture]
