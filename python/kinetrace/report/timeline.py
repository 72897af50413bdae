"""When each label occurred, in memory that does not grow with the scan."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from kinetrace.text import clock, short_clock

_MOST_MARKS = 1000  # a label; about one to a pixel
_MOST_TICKS = 6
_DAY = 86400
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)


@dataclass
class Mark:
    """Events of one label that lie too close to be drawn apart."""

    start: float
    end: float
    first: int
    """The number of the first."""
    count: int = 1


@dataclass
class Lane:
    """The events of one label."""

    count: int = 0
    seconds: float = 0.0
    longest: float = 0.0
    marks: list[Mark] = field(default_factory=list)

    def add(self, number: int, start: float, end: float) -> None:
        self.count += 1
        self.seconds += end - start
        self.longest = max(self.longest, end - start)
        self.marks.append(Mark(start, end, number))
        if len(self.marks) > _MOST_MARKS:
            self._join(2 * max(mark.end for mark in self.marks) / _MOST_MARKS)

    def _join(self, width: float) -> None:
        joined = self.marks[:1]
        for mark in self.marks[1:]:
            if mark.start - joined[-1].start <= width:
                joined[-1].end = max(joined[-1].end, mark.end)
                joined[-1].count += mark.count
            else:
                joined.append(mark)
        self.marks = joined


def ticks(span: float, origin: datetime | None) -> list[tuple[float, str]]:
    """Round times from 0 to `span`, and their names: on the wall clock if 0 is `origin`."""
    least = span / _MOST_TICKS
    step = next((step for step in _STEPS if step >= least), _DAY * math.ceil(least / _DAY))
    if origin is None:
        name = short_clock if span < 3600 else clock
        return [(time, name(time, 0)) for time in range(0, math.floor(span) + 1, step)]
    midnight = origin.replace(hour=0, minute=0, second=0, microsecond=0)
    passed = (origin - midnight).total_seconds()
    found = []
    for time in range(step * math.ceil(passed / step), math.floor(passed + span) + 1, step):
        form = "%d %b" if time % _DAY == 0 else "%H:%M" if step >= 60 else "%H:%M:%S"
        found.append((time - passed, (midnight + timedelta(seconds=time)).strftime(form)))
    return found
