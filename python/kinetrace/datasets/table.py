"""Datasets listed in a CSV file."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from kinetrace.datasets.dataset import Dataset
from kinetrace.datasets.finder import Finder
from kinetrace.datasets.header import HEADINGS, columns_of, find_header, header_fault, headings_of
from kinetrace.datasets.text import count, loose, read_lines, some, unguard, unify
from kinetrace.datasets.times import Times
from kinetrace.errors import DatasetError
from kinetrace.results import UNKNOWN
from kinetrace.video import Clip

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL)!)")

_Row = tuple[int, dict[str, str]]
"""A line's number, and its cell for every known column."""


def read_table(path: Path) -> Dataset:
    """Reads `path,label` with optional `group`, `start` and `end`. Paths start at the CSV."""
    lines = read_lines(path)
    first, delimiter, header = find_header(path, lines)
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
    finder = Finder(path.parent)
    entries: dict[Clip, _Row] = {}
    repeats = []
    for number, row in rows:
        try:
            clip = _clip(row, finder, times)
        except ValueError as error:
            raise DatasetError(f"{path}, line {number}: {error}") from None
        seen_on, earlier = entries.setdefault(clip, (number, row))
        if seen_on != number:
            for column in ("label", "group"):
                if loose(row[column]) != loose(earlier[column]):
                    raise DatasetError(
                        f"{path}, line {number}: {clip} has the {column} '{row[column]}' here "
                        f"and '{earlier[column]}' on line {seen_on}"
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
    columns = columns_of(header)
    width = len(header)
    if fault := header_fault(header, columns):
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
            if any(cells) and headings_of(cells[:width]) != header:
                row = {column: unguard(cells[index]).strip() for column, index in columns.items()}
                yield number, dict.fromkeys(HEADINGS, "") | row
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(f"{path}, line {number}: a quote is out of place ({error})") from None


def _clip(row: dict[str, str], finder: Finder, times: Times) -> Clip:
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
