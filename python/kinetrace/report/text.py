"""Users' names as plain text, and times as people read them."""

import csv
import io
import re
from collections.abc import Iterable

from kinetrace.files import checksum

BOM = "\ufeff"
"""Excel reads a CSV as UTF-8 only if it starts with this."""

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def printable(text: object) -> str:
    """Spells out what would break a line, command a terminal or not be UTF-8."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def csv_line(cells: Iterable[object]) -> str:
    """One row, without its line end, that no spreadsheet takes for a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n")


class CheckedRows:
    """Ends the lines of a CSV, from its heading on, with a column that shows any later edit."""

    def __init__(self) -> None:
        self._previous = ""

    def __call__(self, line: str) -> str:
        if not self._previous:
            self._previous = checksum(line := f"{line},checksum")
            return line
        self._previous = checksum(line, self._previous)
        return f"{line},{self._previous}"


def clock(seconds: float, decimals: int = 1) -> str:
    """`0:01:12.4`."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02}:{rest:0{3 + decimals if decimals else 2}.{decimals}f}"


def duration(seconds: float) -> str:
    """`4.2 s`, `3 min 5 s`, `26 h 10 min`."""
    if round(seconds, 1) < 60:
        return f"{seconds:.1f} s"
    if round(seconds) < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    return "{} h {} min".format(*divmod(round(seconds / 60), 60))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _as_text(cell: str) -> str:
    """A cell that has an apostrophe there already gets another, as the reader takes one off."""
    cell = printable(cell)
    return f"'{cell}" if _FORMULA.match(cell) else cell
