"""Finding a CSV file's header, and the columns that its headings name."""

import csv
import os
import re
from pathlib import Path

from kinetrace.datasets.folders import is_video_name
from kinetrace.datasets.text import loose
from kinetrace.errors import DatasetError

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
HEADINGS = {  # for each column, in order of preference
    "path": ("path", "filepath", "videopath", "file", "filename", "video", "clip"),
    "label": ("label", "class", "action", "activity"),
    "group": tuple(name + end for name in _GROUP_HEADINGS for end in ("", "s", "id", "name")),
    "start": tuple(name + end for name in ("start", "begin") for end in _IN_SECONDS),
    "end": tuple(name + end for name in ("end", "stop") for end in _IN_SECONDS),
}
_OTHER_UNIT = r"(time)?(in)?(frame.*|ms|msecs?|milli.*|min(ute)?s?)"
_NOT_SECONDS = {
    "start": re.compile(rf"(start|begin){_OTHER_UNIT}|frame(start|begin)|firstframe"),
    "end": re.compile(rf"(end|stop){_OTHER_UNIT}|frame(end|stop)|lastframe"),
}


def header_fault(header: list[str], columns: dict[str, int]) -> str | None:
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


def find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Where the table starts, its delimiter and its headings. What stands above is a title."""
    headless = None
    for index, line in enumerate(lines):
        line = line[: csv.field_size_limit()]
        readings = {
            delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            for delimiter in _DELIMITERS
        }
        for delimiter, cells in readings.items():
            if {"path", "label"} <= columns_of(headings_of(cells)).keys():
                return index, delimiter, headings_of(cells)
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


def headings_of(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", loose(cell)) for cell in cells]


def columns_of(header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, headings in HEADINGS.items():
        for heading in headings:
            if heading in header:
                columns.setdefault(column, header.index(heading))
    return columns
