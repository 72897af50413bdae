"""Datasets listed in a CSV file."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from kinetrace.datasets.dataset import Dataset
from kinetrace.datasets.folders import is_video_name
from kinetrace.datasets.text import count, loose, read_lines, some, unescape, unguard, unify
from kinetrace.datasets.times import Times
from kinetrace.errors import DatasetError
from kinetrace.results import UNKNOWN
from kinetrace.video import Clip

_DELIMITERS = ",;\t|"
_GROUP_HEADINGS = (
    "group",
    "person",
    "subject",
    "participant",
    "actor",
    "performer",
    "signer",
    "user",
)
_IN_SECONDS = tuple(
    time + unit
    for time in ("", "time")
    for unit in ("", "s", "sec", "secs", "seconds", "mss", "mmss", "hmmss", "hhmmss")
)
_HEADINGS = {  # for each column, in order of preference
    "path": ("path", "filepath", "videopath", "file", "filename", "video", "clip"),
    "label": ("label", "class", "action", "activity"),
    "group": tuple(name + end for name in _GROUP_HEADINGS for end in ("", "s", "id", "name")),
    "start": (*(name + end for name in ("start", "begin") for end in _IN_SECONDS), "timestart"),
    "end": (*(name + end for name in ("end", "stop") for end in _IN_SECONDS), "timeend"),
}
_OTHER_UNIT = r"(time)?(in)?(frame.*|ms|msecs?|milli.*|min(ute)?s?)"
_NOT_SECONDS = {
    "start": re.compile(rf"(start|begin){_OTHER_UNIT}|frame(start|begin)|firstframe"),
    "end": re.compile(rf"(end|stop){_OTHER_UNIT}|frame(end|stop)|lastframe"),
}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL)!)")

_Row = tuple[int, dict[str, str]]
"""A line's number, and its cell for every known column."""


def read_table(path: Path) -> Dataset:
    """Reads `path,label` with optional `group`, `start` and `end`. Paths start at the CSV."""
    lines = read_lines(path)
    first, delimiter, header = _find_header(path, lines)
    rows = list(_rows(path, lines, first, delimiter, header))
    notes: list[str] = []
    # A table of predictions has a score too, but its labels are true ones.
    scanned = {"start", "end", "score"} <= set(header) and "predicted" not in header
    if scanned:
        rows, notes = _labelled_events(path, rows)
    times = Times(
        (row[column] for _, row in rows for column in ("start", "end")),
        thousandths=scanned,
        decimal_commas=delimiter != ",",
    )
    finder = _Finder(path.parent)
    entries: dict[Clip, _Row] = {}
    repeats = []
    for number, row in rows:
        try:
            clip = _clip(row, finder, times)
        except ValueError as error:
            raise DatasetError(f"{path}, line {number}: {error}") from None
        first, earlier = entries.setdefault(clip, (number, row))
        if first != number:
            for column in ("label", "group"):
                if loose(row[column]) != loose(earlier[column]):
                    raise DatasetError(
                        f"{path}, line {number}: {clip} has the {column} '{row[column]}' here "
                        f"and '{earlier[column]}' on line {first}"
                    )
            repeats.append(f"line {number}")
    groups = [row["group"] for _, row in entries.values()]
    if any(groups) and not all(groups):
        number = next(number for number, row in entries.values() if not row["group"])
        raise DatasetError(f"{path}, line {number}: no group, though other rows have one")
    if repeats:
        notes.append(f"Rows that repeat an earlier one count once: {some(repeats)}.")
    return Dataset(
        clips=list(entries),
        labels=_unified([row["label"] for _, row in entries.values()]),
        groups=_unified(groups) if any(groups) else None,
        notes=notes,
    )


def _unified(names: list[str]) -> list[str]:
    """Spreadsheets also write one number as 7, 07 and 7.0."""
    spelling: dict[str, str] = {}
    return [
        spelling.setdefault(re.sub(r"^0*(\d+)(\.0+)?$", r"\1", name), name) for name in unify(names)
    ]


def _labelled_events(path: Path, rows: Iterable[_Row]) -> tuple[list[_Row], list[str]]:
    """The rows of a scan's table that have a class, and a note of the others."""
    labelled, skipped = [], []
    for number, row in rows:
        if loose(row["label"]) in ("", UNKNOWN):
            skipped.append(f"line {number}")
        else:
            labelled.append((number, row))
    if not skipped:
        return labelled, []
    if not labelled:
        raise DatasetError(f"{path}: no event has a label yet; fill in the label column")
    number_of = count(len(skipped), "row")
    return labelled, [f"Skipped {number_of} whose label is empty or {UNKNOWN}: {some(skipped)}."]


def _rows(
    path: Path, lines: list[str], first: int, delimiter: str, header: list[str]
) -> Iterator[_Row]:
    columns = _columns(header)
    width = len(header)
    if fault := _header_fault(header, columns):
        raise DatasetError(f"{path}, line {first + 1}: {fault}")
    reader = csv.reader(
        (line.strip(" ") + "\n" for line in lines[first:]),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    number = first + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw] + [""] * (width - len(raw))
            if any(cells[width:]):
                raise DatasetError(
                    f"{path}, line {number}: {len(cells)} cells for {width} columns; "
                    f"put quotes around a value that holds {delimiter!r}"
                )
            if any(cells) and _headings(cells[:width]) != header:
                row = {column: unguard(cells[index]).strip() for column, index in columns.items()}
                yield number, dict.fromkeys(_HEADINGS, "") | row
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(f"{path}, line {number}: a quote is out of place ({error})") from None


def _header_fault(header: list[str], columns: dict[str, int]) -> str | None:
    """Passing over a column of times that cannot be read would give the whole video instead."""
    for index in columns.values():
        if header.count(header[index]) > 1:
            return f"two columns are named {header[index]}"
    for column, pattern in _NOT_SECONDS.items():
        if column not in columns and (other := next(filter(pattern.fullmatch, header), None)):
            return f"the column {other} is not in seconds; add a column {column} that is"
    if "start" in columns and "end" not in columns and any("duration" in name for name in header):
        return "a duration is not read; add a column end, in seconds"
    return None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Where the table starts, its delimiter and its headings. What stands above is a title."""
    headless = None
    for index, line in enumerate(lines):
        line = line[: csv.field_size_limit()]
        readings = {
            delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            for delimiter in _DELIMITERS
        }
        for delimiter, cells in readings.items():
            if {"path", "label"} <= _columns(_headings(cells)).keys():
                return index, delimiter, _headings(cells)
        for delimiter, cells in readings.items():
            if len(cells) < 2:
                continue
            if any(map(is_video_name, cells)):
                if is_video_name(cells[0]) and not any(cells[2:]):
                    return headless or (index, delimiter, ["path", "label"])
                raise DatasetError(
                    f"{path}, line {index + 1}: no header above it names the columns path and label"
                )
            # A folder of images, unless a header follows.
            if all(cells[:2]) and not any(cells[2:]) and _exists(path.parent, cells[0]):
                headless = headless or (index, delimiter, ["path", "label"])
    if headless:
        return headless
    raise DatasetError(f"{path}: no header names the columns path and label")


def _exists(base: Path, typed: str) -> bool:
    return os.path.lexists(base / typed.strip().replace("\\", "/"))


def _headings(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", loose(cell)) for cell in cells]


def _columns(header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, headings in _HEADINGS.items():
        for heading in headings:
            if heading in header:
                columns.setdefault(column, header.index(heading))
    return columns


def _clip(row: dict[str, str], finder: "_Finder", times: Times) -> Clip:
    for column in ("path", "label"):
        if not row[column]:
            raise ValueError(f"no {column}")
    for column, cell in row.items():
        if "\n" in cell:
            raise ValueError(f"the {column} runs over several lines; is a quote left open?")
    for column in ("label", "group"):
        if _SPREADSHEET_ERROR.fullmatch(row[column]):
            raise ValueError(f"the {column} is a spreadsheet's error, {row[column]}")
    start, end = (times.seconds(row[column], column) for column in ("start", "end"))
    if end is not None and end <= (start or 0):
        raise ValueError(f"the end ({row['end']}) is not after the start ({row['start'] or 0})")
    return Clip(finder.find(row["path"]), start, end)


class _Finder:
    """Finds the file that was meant by a path typed on a system that is lax about spelling."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, typed: str) -> Path:
        """A path that leads nowhere comes back as typed, to be reported with the bad videos."""
        for name in (typed, unescape(typed)):
            if os.path.lexists(self._base / name):
                return self._base / name
        written = Path(typed.replace("\\", "/"))
        path = self._base
        for part in written.parts:
            names = [part] if os.path.lexists(path / part) else self._listing(path)[loose(part)]
            if not names:
                return self._base / written
            if len(names) > 1:
                raise ValueError(f"'{part}' may be any of {some(names)}")
            path /= names[0]
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for entry in sorted(folder.glob("*")):
                self._listings[folder][loose(entry.name)].append(entry.name)
        return self._listings[folder]
