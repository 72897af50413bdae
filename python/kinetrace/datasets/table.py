"""A text file as rows and columns: a CSV with or without a header, or a list of `path label`."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from kinetrace.datasets.columns import Roles, find_roles, key, named
from kinetrace.datasets.finder import Finder, may_be_url
from kinetrace.datasets.folders import is_video_name
from kinetrace.datasets.times import rough_seconds
from kinetrace.errors import DatasetError, redact
from kinetrace.text import counted, some, unguard

_DELIMITERS = ",;\t|"
ELAN_TIME = re.compile(r" - (hh:mm:ss\.ms|ss\.msec|msec|PAL\S*|NTSC)\s*$", re.IGNORECASE)
"""How ELAN ends the headings of its times, in any language."""
_LONGEST_TITLE = 200  # lines
_MOST_WORDS = 50  # after the path in a list
_NO_HEADER = (
    "no header names the columns path and label; "
    "add one, or name them with --columns path=HEADING,label=HEADING"
)


@dataclass
class Row:
    line: int
    cells: dict[str, str]
    """By heading."""
    video: Path | None = None
    """The video, if it has been found by other means than the path's cell."""
    zero: float = 0.0
    """The time that the table gives to the video's first frame."""


@dataclass
class Table:
    path: Path
    title: list[str] = field(default_factory=list)
    """The lines above the table."""
    delimiter: str = ","
    headings: list[str] = field(default_factory=list)
    """All differ. A column without a heading is called `column 3` or the like."""
    has_header: bool = False
    rows: list[Row] = field(default_factory=list)
    roles: Roles = field(default_factory=dict)
    known: set[str] = field(default_factory=set)
    """The headings that have no role, but have served the reader of the table's format."""
    thousandths: bool = False
    """Whether a program wrote the times, so that 1.234 is never a thousand and more."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.finder = Finder(self.path.parent)

    def heading(self, *keys: str) -> str:
        """The heading of the first of these columns that the table has, or an empty string."""
        return next((h for wanted in keys for h in self.headings if key(h) == wanted), "")

    def cell(self, row: Row, role: str) -> str:
        return row.cells[self.roles[role][0]] if self.roles[role] else ""

    def column(self, heading: str) -> list[str]:
        return [row.cells[heading] for row in self.rows]

    def spare(self) -> dict[str, list[str]]:
        """The cells of the columns that nothing uses."""
        used = self.known.union(*self.roles.values())
        return {heading: self.column(heading) for heading in self.headings if heading not in used}

    def keep(self, rows: list[Row], why_not: str, if_none: str) -> None:
        """Drops the other rows with a note that ends in `why_not`."""
        kept = {row.line for row in rows}
        skipped = [f"line {row.line}" for row in self.rows if row.line not in kept]
        if skipped and not rows:
            raise DatasetError(f"{self.path}: {if_none}")
        if skipped:
            self.notes.append(f"Skipped {counted(len(skipped), 'row')} {why_not}: {some(skipped)}.")
        self.rows = rows

    @contextmanager
    def at(self, line: int | None = None) -> Iterator[None]:
        """Turns a `ValueError` into an error that names the file and line, and no password."""
        try:
            yield
        except ValueError as error:
            message = str(error)
            cells = {cell for row in self.rows for cell in row.cells.values()}
            for url in sorted(filter(may_be_url, cells.union(self.headings)), key=len)[::-1]:
                message = message.replace(url, redact(url))
            place = f"{self.path}, line {line}" if line else self.path
            raise DatasetError(f"{place}: {message}") from None


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 text file, whichever line ending it has."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DatasetError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}") from None
    if "\0" in text:
        raise DatasetError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text.split("\n")


def read_table(path: Path, chosen: Roles) -> Table:
    """Finds where the table starts, and reads its cells. Only a header gives the columns roles."""
    table, lines = Table(path), read_lines(path)
    first, table.delimiter, table.has_header = _find_start(table, lines, chosen)
    table.title = lines[:first]
    if table.delimiter == " ":
        records = list(_list_records(table, lines, first))
    else:
        records = list(_csv_records(table, lines, first))
    header = records[0][1] if table.has_header else [""] * len(records[0][1])
    repeated = list(map(key, header))
    for number, heading in enumerate(header, 1):
        is_new = heading and heading not in table.headings
        table.headings.append(heading if is_new else f"column {number}")
    for line, cells in records:
        with table.at(line):
            if any(cells[len(header) :]):
                raise ValueError(
                    f"{len(cells)} cells for {len(header)} columns; "
                    f"put quotes around a value that holds {table.delimiter!r}"
                )
        cells = (cells + [""] * len(header))[: len(header)]
        if key(cells[0]) != repeated[0] or list(map(key, cells)) != repeated:
            table.rows.append(Row(line, dict(zip(table.headings, cells, strict=True))))
    unnamed = {name for name, given in zip(table.headings, header, strict=True) if not given}
    if table.has_header:
        table.known = {heading for heading in unnamed if not any(table.column(heading))}
        with table.at(first + 1):
            table.roles = find_roles(table.headings, chosen)
            for role, headings in table.roles.items():
                for heading in headings:
                    by_number = any(name.isdecimal() for name in chosen.get(role, []))
                    if repeated.count(key(heading)) > 1 and role != "unused" and not by_number:
                        raise ValueError(f"two columns are named {heading}")
    return table


def _find_start(table: Table, lines: list[str], chosen: Roles) -> tuple[int, str, bool]:
    """The table's first line, its delimiter, and whether that line is a header."""
    guess = None
    above: dict[str, tuple[int, list[str]]] = {}
    for index, line in enumerate(lines):
        if guess and index > guess[0] + _LONGEST_TITLE:
            break
        line = line[: csv.field_size_limit()]
        readings = {
            delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            for delimiter in _DELIMITERS
            if delimiter in line
        }
        for delimiter, cells in readings.items():
            if _is_header(cells, chosen):
                return index, delimiter, True
        for delimiter, cells in sorted(readings.items(), key=lambda reading: -len(reading[1])):
            if _is_row(table, cells):
                at, before = above.get(delimiter, (0, []))
                # A header in unknown words. Above a path and a label, it is as good as a title.
                headed = len(before) == len(cells) and all(before[1:2]) and any(before[2:])
                guess = guess or ((at, delimiter, True) if headed else (index, delimiter, False))
                if is_video_name(cells[0]):
                    return guess
            elif any(map(str.strip, cells)):
                above[delimiter] = index, [] if may_be_url(line) else cells
    if guess:
        return guess
    for index, line in enumerate(lines[:_LONGEST_TITLE]):
        if _list_entry(table, line):
            return index, " ", False
    raise DatasetError(f"{table.path}: {_NO_HEADER}")


def _is_row(table: Table, cells: list[str]) -> bool:
    """Whether the cells name a video or a folder of images, or have a start and an end."""
    if sum(bool(cell.strip()) for cell in cells) < 2:
        return False
    folder = cells[0].strip().replace("\\", "/")
    return (
        any(map(is_video_name, cells))
        or (bool(folder) and os.path.lexists(table.path.parent / folder))
        or (len(cells) > 2 and sum(rough_seconds(cell.strip()) is not None for cell in cells) > 1)
    )


def _is_header(cells: list[str], chosen: Roles) -> bool:
    keys = set(map(key, cells))
    path, label = (
        named(role, cells) or keys & set(map(key, chosen.get(role, []))) - set("0123456789")
        for role in ("path", "label")
    )
    is_elan = sum(bool(ELAN_TIME.search(cell)) for cell in cells) > 1
    return bool(label and (path or "youtubeid" in keys)) or is_elan


def _csv_records(table: Table, lines: list[str], first: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        (line.strip(" ") + "\n" for line in lines[first:]),
        delimiter=table.delimiter,
        skipinitialspace=True,
        strict=True,
    )
    number = first + 1
    try:
        for raw in reader:
            cells = [unguard(cell.strip()).strip() for cell in raw]
            if any(cells):
                yield number, cells
            number = first + reader.line_num + 1
    except csv.Error as error:
        message = f"{table.path}, line {number}: a quote is out of place ({error})"
        raise DatasetError(message) from None


def _list_entry(table: Table, line: str) -> tuple[str, list[str]] | None:
    """The path that a line starts with, which may hold spaces, and the words after it."""
    line = line.strip()
    gaps = [gap.start() for gap in re.finditer(r"\s+", line)][-_MOST_WORDS:]
    splits = [(line[:gap].strip('"'), line[gap:].split()) for gap in reversed(gaps)]
    for path, words in splits:
        if is_video_name(path):
            return path, words
    for path, words in splits:
        with suppress(ValueError):
            if path and words[-1].isdecimal() and os.path.isdir(table.finder.search(path)):  # noqa: PTH112
                return path, words
    return None


def _list_records(table: Table, lines: list[str], first: int) -> Iterator[tuple[int, list[str]]]:
    """MMAction2 puts the number of images between a folder and its label."""
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip():
            continue
        path, *words = [line.strip()] if is_video_name(line) else line.strip().rsplit(maxsplit=1)
        path, words = _list_entry(table, line) or (path, words)
        has_count = len(words) == 2 and words[0].isdecimal() and not is_video_name(path)
        with table.at(number):
            if len(words) > 1 + has_count:
                raise ValueError(
                    "more than a label follows the path; a clip has one label, "
                    "and other columns need a CSV with a header"
                )
        yield number, [path, "".join(words[-1:]), words[0] if has_count else ""]
