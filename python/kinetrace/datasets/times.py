"""The times in a table, as people type them and spreadsheets rewrite them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Literal

from kinetrace.text import TIME_ADVICE, parse_time

Unit = Literal["seconds", "milliseconds", "frames", "minutes"]

_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL_MARK = re.compile(r"([.,])\d+ ?s?$")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:( )\d{3}(?: \d{3})*|([.,])\d{3}(?=(?!\2)[.,]))([.,]\d+)?")
_CLOCK = re.compile(r"\d+:\d\d:(\d\d)")
_MINUTES = re.compile(r"\d+:\d\d")
_TOO_MANY_MINUTES = re.compile(r"\d+:(?![0-5]?\d:)\d+:")
_TIMECODE = re.compile(r"(\d+)[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d\d)")
_ROUGH = re.compile(  # but no date
    r"(?!\d+\.\d+\.\d{4})\d[\d\s:;.,'\"hms]{0,30}(?:(?:ec|ek|in)[a-z]*|e[+-]\d+)?", re.IGNORECASE
)


def rough_seconds(cell: str) -> float | None:
    """A number that orders a cell among others of its form, if it could be a time of any form."""
    if not _ROUGH.fullmatch(cell):
        return None
    parts = re.findall(r"\d+(?:\.\d+)?(?:[eE][+-]\d+)?", cell.replace(",", "."))
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(parts)))


class Times:
    """Reads each of a table's times in the light of the others.

    `thousandths` says that a program wrote them. `decimal_commas` says that the table is of a kind
    that is saved where 1.234 is a thousand and more.
    """

    def __init__(self, cells: Iterable[str], *, thousandths: bool, decimal_commas: bool) -> None:
        texts = [unicodedata.normalize("NFKC", cell) for cell in cells if cell]
        clear = [text for text in texts if not _EITHER.fullmatch(text)]
        self._marks = {match[1] for text in clear if (match := _DECIMAL_MARK.search(text))}
        if thousandths:
            self._marks = {".", ","}
        elif not decimal_commas or not any(re.fullmatch(r"[1-9][\d,]*", text) for text in clear):
            self._marks.add(".")
        clocks = filter(None, map(_CLOCK.fullmatch, texts))
        self._whole_minutes = all(match[1] == "00" for match in clocks)
        # A spreadsheet that has left 1:02 as it was typed rewrites only 24:00 and later.
        self._rewritten_from = 24 * 3600 if any(map(_MINUTES.fullmatch, texts)) else 1

    def seconds(self, cell: str, column: str, unit: Unit, fps: Callable[[], float]) -> float | None:
        """Raises `ValueError` for what is no time, or may be either of two.

        `fps` is called only for a time that counts frames.
        """
        text = unicodedata.normalize("NFKC", cell)
        if not text:
            return None
        if code := _TIMECODE.fullmatch(text):
            rate = fps()
            whole = 3600 * int(code[1]) + 60 * int(code[2]) + int(code[3])
            # A semicolon marks drop-frame code, which keeps up with the clock.
            return (whole * (rate if code[4] == ";" else round(rate)) + int(code[5])) / rate
        number = self._number(cell, text, column)
        if unit == "seconds" or ":" in text:
            return number
        if unit == "minutes":
            raise ValueError(f"the {column} '{cell}' is not in seconds; write seconds or M:SS")
        if unit == "milliseconds":
            return number / 1000
        return (number + (column == "end")) / fps()  # the last frame belongs to the clip

    def _number(self, cell: str, text: str, column: str) -> float:
        if (either := _EITHER.fullmatch(text)) and either[1] not in self._marks:
            less, more = text.replace(",", "."), text.replace(either[1], "")
            raise ValueError(
                f"the {column} '{cell}' may be {less} or {more}; write {less}0 or {more}"
            )
        if grouped := _THOUSANDS.fullmatch(text):
            text = text.replace(grouped[1] or grouped[2], "")
        total = parse_time(text.replace(",", "."))
        if total is None or _TOO_MANY_MINUTES.match(text):
            raise ValueError(f"the {column} '{cell}' is not a time; {TIME_ADVICE}")
        if total >= self._rewritten_from and self._whole_minutes and _CLOCK.fullmatch(text):
            raise ValueError(
                f"the {column} '{cell}' may be {total:.0f} seconds, or {total / 60:.0f} that a "
                f"spreadsheet took for a time of day when {text[:-3]} was typed; write seconds"
            )
        return total
