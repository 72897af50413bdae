"""The file of events, which grows for as long as a scan runs."""

import csv
import io
import os
from pathlib import Path
from typing import TextIO

from kinetrace.errors import OutputError
from kinetrace.report.events import CSV_COLUMNS, SOURCE_COLUMNS, WALL_COLUMNS
from kinetrace.results import UNKNOWN


class _DurableFile(io.TextIOWrapper):
    """Flushing waits for the disk, so that a power cut loses no finished event either."""

    def flush(self) -> None:
        try:
            super().flush()
            os.fsync(self.fileno())
        except OSError as error:
            error.filename = self.name
            raise


def open_event_file(path: Path) -> TextIO:
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    return _DurableFile(path.open("wb"), encoding="utf-8")


def check_unlabelled(path: Path) -> None:
    """Refuses all but an empty file, and a scan's table with no class and no added column.

    A model's labels count too, as they cannot be told from a person's corrections of them.
    """
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            untouched = _is_untouched(file)
        except (csv.Error, UnicodeDecodeError):
            untouched = False
    if not untouched:
        raise OutputError(
            f"{path}: holds labels or other work that would be lost; "
            "choose another output, or delete it first"
        )


def _is_untouched(file: TextIO) -> bool:
    rows = csv.reader(file)
    header = list(next(rows, CSV_COLUMNS))
    if not set(CSV_COLUMNS) <= set(header) <= {*CSV_COLUMNS, *WALL_COLUMNS, *SOURCE_COLUMNS}:
        return False
    label = header.index("label")
    return all(len(row) == len(header) and row[label] in ("", UNKNOWN) for row in rows)
