"""Events as lines of text: a table, JSON Lines, CSV or WebVTT."""

import html
import json
from datetime import datetime
from pathlib import Path
from typing import Literal, TextIO, get_args

from kinetrace.errors import InputError
from kinetrace.report.text import clock, csv_line, printable
from kinetrace.results import Event

Format = Literal["table", "json", "csv", "vtt"]
FORMATS: tuple[Format, ...] = get_args(Format)
CSV_COLUMNS = ("path", "start", "end", "label", "score")
WALL_COLUMNS = ("wall_start", "wall_end")
SOURCE_COLUMNS = ("source_start", "source_end")

_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".vtt": "vtt",
}


def format_of(path: Path) -> Format | None:
    return _SUFFIXES.get(path.suffix.lower())


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")


class EventWriter:
    """Writes a heading at once, then each event whole and flushed.

    Args:
        source: the CSV's path column. It should be absolute, as `train` starts at the CSV.
        live: whether the events have wall-clock times.
        labelled: False leaves the CSV's label cells empty, for a person to fill in.
        by_clip: the CSV's rows name saved clips, and give the times in the source separately.
    """

    def __init__(
        self,
        file: TextIO,
        format: Format = "table",
        *,
        source: str | Path = "",
        live: bool = False,
        labelled: bool = True,
        by_clip: bool = False,
    ) -> None:
        check_format(format)
        self._file, self._format, self._source = file, format, source
        self._live, self._labelled, self._by_clip = live, labelled, by_clip
        if format == "table":
            self._put(self._columns("Wall clock", "Start", "End", "Score", "Label"))
        elif format == "csv":
            self._put(csv_line(CSV_COLUMNS + WALL_COLUMNS * live + SOURCE_COLUMNS * by_clip))
        elif format == "vtt":
            self._put("WEBVTT\n")

    def write(self, event: Event, clip: Path | None = None) -> None:
        """`clip` is where the event was saved, if it was."""
        if self._format == "table":
            wall = f"{event.wall_start:%Y-%m-%d %H:%M:%S}" if event.wall_start else ""
            times = clock(event.start), clock(event.end)
            self._put(self._columns(wall, *times, f"{event.score:.3f}", printable(event.label)))
        elif self._format == "json":
            self._put(json.dumps(_fields(event, clip)))
        elif self._format == "csv":
            self._put(csv_line(self._cells(event, clip)))
        else:
            start, end = (clock(time, 3).zfill(12) for time in (event.start, event.end))
            self._put(f"{start} --> {end}\n{html.escape(printable(event.label), quote=False)}\n")

    def _put(self, line: str) -> None:
        self._file.write(f"{line}\n")
        self._file.flush()

    def _columns(self, wall: str, start: str, end: str, score: str, label: str) -> str:
        return f"{wall:<21}" * self._live + f"{start:>10}  {end:>10}  {score}  {label}"

    def _cells(self, event: Event, clip: Path | None) -> list[str]:
        times = [f"{event.start:.3f}", f"{event.end:.3f}"]
        place = [str(self._source), *times]
        if self._by_clip and clip:
            place = [str(clip.absolute()), "0.000", f"{event.end - event.start:.3f}"]
        label = str(event.label) if self._labelled else ""
        walls = [_iso(event.wall_start), _iso(event.wall_end)]
        return [*place, label, f"{event.score:.3f}", *walls * self._live, *times * self._by_clip]


def _fields(event: Event, clip: Path | None) -> dict[str, object]:
    fields: dict[str, object] = {
        "start": round(event.start, 3),
        "end": round(event.end, 3),
        "label": event.label,
        "score": event.score,
    }
    if event.wall_start:
        fields |= {"wall_start": _iso(event.wall_start), "wall_end": _iso(event.wall_end)}
    if clip:
        fields["clip"] = str(clip)
    return fields


def _iso(moment: datetime | None) -> str:
    return moment.isoformat(timespec="milliseconds") if moment else ""
