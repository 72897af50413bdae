"""The times in a table, as people type them and spreadsheets rewrite them."""

import re
import unicodedata
from collections.abc import Iterable

_TIME = re.compile(
    r"(?:(?:(\d+):(?=[0-5]?\d:))?(\d+):(?=[0-5]?\d(?!\d)))?"
    r"((?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d\d?)?)\s*s?"
)
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL_MARK = re.compile(r"([.,])\d+ ?s?$")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:( )\d{3}(?: \d{3})*|([.,])\d{3}(?=(?!\2)[.,]))([.,]\d+)?")
_CLOCK = re.compile(r"\d+:\d\d:(\d\d)")
_MINUTES = re.compile(r"\d+:\d\d")


class Times:
    """Reads each of a table's times in the light of the others.

    `thousandths` says that a scan wrote them. `decimal_commas` says that the table is of a kind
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

    def seconds(self, cell: str, column: str) -> float | None:
        """Raises `ValueError` for what is no time, or may be either of two."""
        text = unicodedata.normalize("NFKC", cell)
        if not text:
            return None
        if (either := _EITHER.fullmatch(text)) and either[1] not in self._marks:
            less, more = text.replace(",", "."), text.replace(either[1], "")
            raise ValueError(
                f"the {column} '{cell}' may be {less} or {more} seconds; write {less}0 or {more}"
            )
        if grouped := _THOUSANDS.fullmatch(text):
            text = text.replace(grouped[1] or grouped[2], "")
        match = _TIME.fullmatch(text.replace(",", "."))
        if not match:
            raise ValueError(f"the {column} '{cell}' is not a time; write seconds (75.5) or 1:15.5")
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        total = 3600 * hours + 60 * minutes + seconds
        if total >= self._rewritten_from and self._whole_minutes and _CLOCK.fullmatch(text):
            raise ValueError(
                f"the {column} '{cell}' may be {total:.0f} seconds, or {total / 60:.0f} that a "
                f"spreadsheet took for a time of day when {text[:-3]} was typed; write seconds"
            )
        return total
