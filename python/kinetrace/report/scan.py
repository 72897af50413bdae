"""The page of a scan: totals, a timeline and thumbnails, in memory that does not grow."""

import heapq
import math
import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain, groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from kinetrace.report.entries import Entry, Origin, Summary
from kinetrace.report.events import nearest_of
from kinetrace.report.pages import Thumbnail, thumbnail_size, write_page
from kinetrace.results import MOVEMENT, UNKNOWN, Event
from kinetrace.text import clock, short_clock, some

if TYPE_CHECKING:
    from kinetrace.scanning import Scan

MOST_CARDS = 2000
_ONE_SECTION = 120  # More cards than this are folded away by the hour or the day.
_HOUR, _DAY = 3600, 86400

_MOST_MARKS = 1000  # a label; about one to a pixel
_MOST_TICKS = 6
_MOST_LANES = 24  # More tracks than this share lanes.
_MOST_STRETCHES = 10_000
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)


@dataclass(frozen=True, order=True)
class _Card:
    seconds: float
    number: int
    event: Event = field(compare=False)
    thumbnail: Thumbnail | None = field(compare=False)


class ScanReport:
    """The page of one scan, which must be made with `keep=True`."""

    def __init__(self, scan: "Scan") -> None:
        self._scan, self._page = scan, ScanPage()

    def add(self, event: Event) -> None:
        """Call it before the scan is asked for its next event."""
        self._page.add(Entry(event, Origin.of(self._scan), None, self._thumbnail(event)))

    def write(self, path: str | os.PathLike[str], *, failure: str | None = None) -> None:
        """Writes the events so far. `failure` says why the scan ended before its source did."""
        self._page.write(path, [Summary.of(self._scan, failure)])

    def _thumbnail(self, event: Event) -> Thumbnail | None:
        peak = max(event.peak - 1e-6, 0)  # It may have been rounded up past its frame.
        for start, box in ((peak, event.box), (event.start, None)):
            for frame in self._scan.footage.excerpt(start, event.end):
                pixels = frame.pixels(thumbnail_size(frame.size), "rgb")
                return Thumbnail.of(pixels, frame.size, box)
        return None


class ScanPage:
    """Gathers the events of any number of sources, for one HTML page.

    Every event counts in the totals and the timeline. Past `MOST_CARDS`, the shortest events of the
    commonest label give up their thumbnails, so that the rare ones are still seen.
    """

    def __init__(self) -> None:
        self._count = 0
        self._busy = Coverage()
        self._origin: datetime | None = None
        self._lanes: dict[str, Lane] = defaultdict(Lane)
        self._cards: dict[str, list[_Card]] = defaultdict(list)

    def add(self, entry: Entry) -> None:
        """An event that has not ended, or that ended unconfirmed, is passed over."""
        event = entry.event
        if event.state != "end" or not event.confirmed:
            return
        self._count += 1
        if self._origin is None and event.wall_start:
            self._origin = event.wall_start - timedelta(seconds=event.start)
        start, seconds = self._place(event), event.end - event.start
        self._lanes[event.label].add(self._count, start, start + seconds)
        self._busy.add(start, start + seconds)
        card = _Card(seconds, self._count, event, entry.thumbnail)
        heapq.heappush(self._cards[event.label], card)
        if self._count > MOST_CARDS:
            heapq.heappop(max(self._cards.values(), key=len))

    def write(self, path: str | os.PathLike[str], summaries: Sequence[Summary]) -> None:
        """Writes the events so far, with how the scan of each source went."""
        seconds = sum(summary.seconds for summary in summaries)
        cards = sorted(chain(*self._cards.values()), key=lambda c: (self._place(c.event), c.number))
        ends = (mark.end for lane in self._lanes.values() for mark in lane.marks)
        span = max([seconds, *ends])
        labels = sorted(
            self._lanes, key=lambda label: (label == UNKNOWN, -self._lanes[label].count)
        )
        numbers = {label: sorted(c.number for c in own) for label, own in self._cards.items()}
        write_page(
            path,
            "scan.html",
            footage={
                "name": some(summary.origin.name for summary in summaries),
                "duration": None,
                "live": bool(self._origin),
                "dropped": sum(summary.dropped for summary in summaries),
                "reconnects": sum(summary.reconnects for summary in summaries),
                "losses": [loss for summary in summaries for loss in summary.losses],
            },
            seconds=seconds,
            failure="; ".join(summary.failure for summary in summaries if summary.failure),
            count=self._count,
            busy=self._busy.seconds,
            origin=self._origin,
            span=span,
            ticks=ticks(span, self._origin),
            lanes={label: self._lanes[label] for label in labels},
            track_lanes=self._track_lanes(cards, span),
            colors={label: "none" if label == UNKNOWN else n % 8 for n, label in enumerate(labels)},
            scored=labels != [MOVEMENT],
            shown=len(cards),
            card_near=lambda label, number: _from(numbers[label], number),
            sections=self._sections(cards, span),
            name_time=self._name_time,
            place=self._place,
            nearest_of=nearest_of,
        )

    def _place(self, event: Event) -> float:
        """Where the event lies on the timeline, which follows the wall clock if there is one."""
        if self._origin and event.wall_start:
            return max(0.0, (event.wall_start - self._origin).total_seconds())
        return event.start

    def _name_time(self, place: float) -> str:
        if self._origin:
            return f"{self._origin + timedelta(seconds=place):%Y-%m-%d %H:%M:%S}"
        return clock(place)

    def _track_lanes(self, cards: list[_Card], span: float) -> list[list["_TrackRun"]]:
        """A lane for each track. When there are many, each takes the first lane that is free, or
        failing that the one that is free soonest."""
        runs: dict[int, _TrackRun] = {}
        for card in cards:
            if (track := card.event.track) is not None:
                start = self._place(card.event)
                run = runs.setdefault(track, _TrackRun(track, start, start))
                run.end = max(run.end, start + card.seconds)
                run.cards.append(card)
        if len(runs) <= _MOST_LANES:
            return [[run] for run in runs.values()]
        lanes: list[list[_TrackRun]] = []
        gap = 2 * span / _MOST_MARKS  # so that two tracks do not look like one
        for run in runs.values():
            free = next((lane for lane in lanes if lane[-1].end + gap <= run.start), None)
            if free is None and len(lanes) < _MOST_LANES:
                lanes.append([run])
            else:
                (free or min(lanes, key=lambda lane: lane[-1].end)).append(run)
        return lanes

    def _sections(self, cards: list[_Card], span: float) -> list[tuple[str, list[_Card]]]:
        """The cards under their headings. A few need none."""
        if len(cards) <= _ONE_SECTION or span <= _HOUR:
            return [("", cards)]
        by_day = span > 2 * _DAY

        def heading(card: _Card) -> str:
            place = self._place(card.event)
            if self._origin:
                moment = self._origin + timedelta(seconds=place)
                return moment.strftime("%A %Y-%m-%d" if by_day else "%A %Y-%m-%d, from %H:00")
            return f"From {clock(place - place % (_DAY if by_day else _HOUR), 0)}"

        return [(name, list(members)) for name, members in groupby(cards, heading)]


def _from(numbers: list[int], least: int) -> int:
    """The first of the sorted numbers that is no less, or else the last."""
    return numbers[min(bisect_left(numbers, least), len(numbers) - 1)] if numbers else least


@dataclass
class _TrackRun:
    """One track's events, and their extent on the timeline."""

    track: int
    start: float
    end: float
    cards: list[_Card] = field(default_factory=list)


class Coverage:
    """The time in which at least one event went on. Events may overlap, and come in any order."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._stretches: list[tuple[float, float]] = []  # in order, and apart
        self._forgotten = -math.inf

    def add(self, start: float, end: float) -> None:
        start, end = max(start, self._forgotten), max(end, self._forgotten)
        first = bisect_left(self._stretches, start, key=itemgetter(1))
        last = bisect_right(self._stretches, end, key=itemgetter(0))
        if met := self._stretches[first:last]:
            start, end = min(start, met[0][0]), max(end, met[-1][1])
        self.seconds += end - start - sum(stop - begin for begin, stop in met)
        self._stretches[first:last] = [(start, end)]
        # Only an event that outlasts this many others, none of which touch, is then cut short.
        if len(self._stretches) > _MOST_STRETCHES:
            self._forgotten = self._stretches.pop(0)[1]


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
    covered: Coverage = field(default_factory=Coverage)
    longest: float = 0.0
    marks: list[Mark] = field(default_factory=list)

    def add(self, number: int, start: float, end: float) -> None:
        self.count += 1
        self.covered.add(start, end)
        self.longest = max(self.longest, end - start)
        self.marks.append(Mark(start, end, number))
        if len(self.marks) > _MOST_MARKS:
            self._join(2 * max(mark.end for mark in self.marks) / _MOST_MARKS)

    def _join(self, width: float) -> None:
        self.marks.sort(key=lambda mark: mark.start)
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
