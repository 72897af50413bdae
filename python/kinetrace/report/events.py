"""Events as lines of text: a table, JSON Lines, CSV or WebVTT."""

import codecs
import html
import json
import os
import re
import stat
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from string import hexdigits
from typing import Literal, TextIO, get_args

from kinetrace.errors import InputError, is_misplaced_url, redact
from kinetrace.files import BOM, CheckedRows, Kind, checksum, write_output
from kinetrace.results import UNKNOWN, Event
from kinetrace.text import clock, csv_line, parse_time, printable
from kinetrace.video.regions import Region, regions_text

Format = Literal["table", "json", "csv", "vtt"]
FORMATS: tuple[Format, ...] = get_args(Format)
CSV_COLUMNS = ("path", "start", "end", "label", "score")
WALL_COLUMNS = ("wall_start", "wall_end")
SOURCE_COLUMNS = ("source_start", "source_end")
SUBJECT_COLUMNS = ("track", "x", "y", "width", "height", "peak")

_CUE_START = re.compile(r"\n(\S+) --> ")
_LABEL_WIDTH = 24  # room for "unknown (nearest: walk)"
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

    A CSV that begins a UTF-8 file on the disk gets a byte order mark, which Excel needs.

    Args:
        source: the CSV's path column. It should be absolute, as `train` starts at the CSV.
        live: whether the events have wall-clock times.
        labelled: False leaves the CSV's label cells empty, for a person to fill in.
        by_clip: the CSV's rows name saved clips, and give the times in the source separately.
        fps: the rate at which a folder of images was read. The CSV states it, as the times name
            the same images only at that rate.
        ignored: the regions that the scan left out. The CSV states them, so that training does too.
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
        fps: float | None = None,
        ignored: Sequence[Region] = (),
    ) -> None:
        check_format(format)
        self._file, self._format, self._source = file, format, source
        if is_misplaced_url(source):
            self._source = redact(str(source))
        self._live, self._labelled, self._by_clip = live, labelled, by_clip
        self._rate = [] if fps is None else [str(float(fps)).removesuffix(".0")]
        self._ignored = [regions_text(ignored)] if ignored else []
        if format == "table":
            self._put(self._columns("Wall clock", "Start", "End", "Score", "Label", "Track  Box"))
        elif format == "csv":
            columns = CSV_COLUMNS + WALL_COLUMNS * live + SOURCE_COLUMNS * by_clip
            columns += ("fps",) * len(self._rate) + SUBJECT_COLUMNS
            columns += ("ignore",) * len(self._ignored)
            self._checked = CheckedRows()
            self._put(BOM * _needs_bom(file) + self._row(columns, "nearest"))
        elif format == "vtt":
            self._checksum = ""
            self._put("WEBVTT\n")

    def write(self, event: Event, clip: Path | None = None) -> None:
        """`clip` is where the event was saved, if it was."""
        box = ",".join(map(str, _whole_box(event)))
        if self._format == "table":
            wall = f"{event.wall_start:%Y-%m-%d %H:%M:%S}" if event.wall_start else ""
            times = clock(event.start), clock(event.end)
            subject = "" if event.track is None else f"{event.track:>5}  {box}"
            self._put(self._columns(wall, *times, f"{event.score:.3f}", _caption(event), subject))
        elif self._format == "json":
            self._put(json.dumps(_fields(event, clip)))
        elif self._format == "csv":
            self._put(self._row(self._cells(event, clip), nearest_of(event)))
        else:
            start, end = (clock(time, 3).zfill(12) for time in (event.start, event.end))
            subject = "" if event.track is None else f" track {event.track} box {box}"
            cue = f"{subject}\n{start} --> {end}\n{html.escape(_caption(event), quote=False)}"
            self._checksum = _cue_checksum(cue, self._checksum)
            self._put(f"{self._checksum}{cue}\n")

    def _put(self, line: str) -> None:
        self._file.write(f"{line}\n")
        self._file.flush()

    def _row(self, cells: Iterable[object], nearest: str | None) -> str:
        return self._checked(csv_line([*cells, nearest])) if self._labelled else csv_line(cells)

    def _columns(self, wall: str, start: str, end: str, score: str, label: str, who: str) -> str:
        rest = f"{label:<{_LABEL_WIDTH}}  {who}" if who else label
        return f"{wall:<21}" * self._live + f"{start:>10}  {end:>10}  {score}  {rest}"

    def _cells(self, event: Event, clip: Path | None) -> list[object]:
        times = [f"{event.start:.3f}", f"{event.end:.3f}"]
        place, peak = [str(self._source), *times], event.peak
        if self._by_clip and clip:
            place = [str(clip.absolute()), "0.000", f"{event.end - event.start:.3f}"]
            peak -= event.start
        label = str(event.label) if self._labelled else ""
        walls = [_iso(event.wall_start), _iso(event.wall_end)]
        extras = walls * self._live + times * self._by_clip + self._rate
        subject = [event.track, *(_whole_box(event) or ("",) * 4), f"{peak:.3f}"]
        return [*place, label, f"{event.score:.3f}", *extras, *subject, *self._ignored]


def order_cues(path: Path) -> None:
    """Sorts a scan's subtitles by their start, as WebVTT asks. They were written as they ended."""
    heading, *blocks = path.read_text("utf-8").rstrip("\n").split("\n\n")
    cues = [block.lstrip(hexdigits) for block in blocks]
    ordered = sorted(cues, key=lambda cue: parse_time("".join(_CUE_START.findall(cue))) or 0)
    if ordered != cues:
        with write_output(path, Kind.EVENTS) as file:
            file.write(f"{heading}\n\n".encode())
            previous = ""
            for cue in ordered:
                previous = _cue_checksum(cue, previous)
                file.write(f"{previous}{cue}\n\n".encode())


def _cue_checksum(cue: str, previous: str) -> str:
    """`cue` follows the checksum: the rest of the identifier, the times and the text."""
    return checksum(cue.lstrip(), previous)


def _whole_box(event: Event) -> list[int]:
    """In whole pixels, which no spreadsheet rewrites. Empty for the whole picture."""
    if not event.box:
        return []
    x, y, width, height = map(round, event.box)
    return [x, y, max(width, 1), max(height, 1)]


def nearest_of(event: Event) -> str | None:
    """The class that the score is of, where the label does not say it."""
    return event.nearest if event.label == UNKNOWN and event.nearest != UNKNOWN else None


def _caption(event: Event) -> str:
    nearest = nearest_of(event)
    return printable(f"{event.label} (nearest: {nearest})" if nearest else event.label)


def _needs_bom(file: TextIO) -> bool:
    """Not on a terminal or in a pipe, after earlier text, or where the encoding adds its own."""
    try:
        status = os.fstat(file.fileno())
    except (AttributeError, OSError):  # It is in memory.
        return False
    file_is_new = stat.S_ISREG(status.st_mode) and file.tell() == status.st_size == 0
    return file_is_new and codecs.lookup(file.encoding).name == "utf-8"


def _fields(event: Event, clip: Path | None) -> dict[str, object]:
    fields: dict[str, object] = {
        "start": round(event.start, 3),
        "end": round(event.end, 3),
        "label": event.label,
        "score": event.score,
        "peak": round(event.peak, 3),
        "track": event.track,
        "box": event.box and [round(float(value), 1) for value in event.box],
    }
    if nearest := nearest_of(event):
        fields["nearest"] = nearest
    if event.wall_start:
        fields |= {"wall_start": _iso(event.wall_start), "wall_end": _iso(event.wall_end)}
    if clip:
        fields["clip"] = str(clip)
    return fields


def _iso(moment: datetime | None) -> str:
    return moment.isoformat(timespec="milliseconds") if moment else ""
