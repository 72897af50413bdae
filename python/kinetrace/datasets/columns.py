"""What a table's columns hold: the role of each, and the times in their cells.

A role is told from the heading, the cells or the user's word. Times are read as people type them
and as spreadsheets rewrite them.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Literal, TypeAlias

from kinetrace.datasets.dataset import Part
from kinetrace.errors import InputError
from kinetrace.text import TIME_ADVICE, loose, parse_time

Unit = Literal["seconds", "milliseconds", "frames", "minutes"]
Columns: TypeAlias = str | Mapping[str, str | Sequence[str]]
Roles: TypeAlias = dict[str, list[str]]
"""The headings that have each role."""
Cells: TypeAlias = Mapping[str, Sequence[str]]
"""The cells under each heading."""

TIME_ROLES = ("start", "end", "duration")
BOX_ROLES = ("x", "y", "width", "height", "right", "bottom")
PARTS: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout"), "test"),
}
_NAMES = {  # in order of preference
    "path": "path filepath videopath file filename video clip "
    "videofile mediafile mediafilename mediafilepath",
    "label": "label class action activity behavior behaviour",
    "group": "group person subject participant actor performer signer user",
    "start": "start begin onset",
    "end": "end stop finish offset",
    "duration": "duration",
    "split": "split",
    "fps": "fps framerate fpsframes",
    "box": "box bbox boundingbox",
    "x": "x left xmin x1 xtl",
    "y": "y top ymin y1 ytl",
    "width": "width w",
    "height": "height h",
    "right": "right xmax x2 xbr",
    "bottom": "bottom ymax y2 ybr",
    "box_time": "boxtime boxframe peak",
    "ignore": "ignore ignored",
}
_ROLES = (*_NAMES, "unused")
_UNITS: dict[Unit, str] = {  # in order of preference
    "seconds": "s|secs?|seconds|minsec|(h?h?m?m)?ss(ms|msec)?",
    "milliseconds": "ms|msecs?|milli.*",
    "frames": "frames?(no|number|idx|index)?|pal|ntsc",
    "minutes": "mins?|minutes?",
}
_TIME_WORD = "(?:time|timestamp|timecode)?"
_AROUND = {  # what a heading may hold beside the name
    "group": "{}(?:s|id|name)?",
    **dict.fromkeys(BOX_ROLES, "(?:box|bbox|bb)?{}(?:px|pixels)?"),
    **dict.fromkeys(
        TIME_ROLES,
        f"(?:frame|{_TIME_WORD}){{}}{_TIME_WORD}(?:in)?(?P<unit>{'|'.join(_UNITS.values())})?",
    ),
}
# These only decide whether to ask about a column. Nothing is read on their word.
_EDGE = re.compile(
    r"start|begin|onset|offset|finish|\b(end(s|e|ed|ing)?|stop|from|to|until|first|last)\b"
    r"|\b(anfang|von|bis|début|debut|fin|fine|fim|inicio|início|inizio|eind|einde)\b"
    r"|начало|конец|开始|结束|開始|終了"
)
_LENGTH = re.compile(r"\b(dur\w*|dauer|duur|length|len)\b")
_NO_TIME = re.compile(
    r"\b(id|idx|index|no|nr|num|number|count|total|\w*frames|unnamed|width|height|size|bytes"
    r"|[xywh]|[xy]min|[xy]max|lat|latitude|lon|longitude"
    r"|age|year|date|weight|score|confidence|rating|quality|camera|take|trial|fold|bitrate)\b"
)
_PLAIN_NUMBER = re.compile(  # only as a whole heading, since `rep time` is a time
    r"(session|rep|repetition|run|day|week|month|view|angle|cam|scene|location|site|room|annotator"
    r"|rater|coder|difficulty|level|intensity|speed|distance|bmi|resolution|channel|version)s?"
)
_RANGE = re.compile(r"[\[(]?([\d:.,]+) ?s? ?(?:[-\u2013~]+>?|to|[,;] ) ?([\d:.,]+) ?s?[\])]?")


_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL_MARK = re.compile(r"([.,])\d+ ?s?$")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:( )\d{3}(?: \d{3})*|([.,])\d{3}(?=(?!\2)[.,]))([.,]\d+)?")
_WHOLE_CLOCK = re.compile(r"\d+:\d\d:(\d\d)")
_MINUTES = re.compile(r"\d+:\d\d")
_TOO_MANY_MINUTES = re.compile(r"\d+:(?![0-5]?\d:)\d+:")
_TIMECODE = re.compile(r"(\d+)[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d\d)")
_ROUGH = re.compile(  # but no date
    r"(?!\d+\.\d+\.\d{4})\d[\d\s:;.,'\"hms]{0,30}(?:(?:ec|ek|in)[a-z]*|e[+-]\d+)?", re.IGNORECASE
)


def parse_columns(columns: Columns | None) -> Roles:
    """The user's choice, from a mapping or from text such as `start=Anfang,end=Ende`."""
    if isinstance(columns, str):
        items = [item.partition("=") for item in re.split(r",(?=[^,=]*=)", columns)]
        pairs = [(role, heading) for role, _, heading in items]
    else:
        pairs = [
            (role, heading)
            for role, headings in (columns or {}).items()
            for heading in (headings if isinstance(headings, list | tuple) else [headings])
        ]
    chosen = defaultdict(list)
    for role, heading in pairs:
        if loose(role) not in _ROLES or not str(heading).strip():
            raise InputError(
                f"columns are given as ROLE=HEADING, where ROLE is one of {', '.join(_ROLES)}; "
                f"got '{role}={heading}'"
            )
        chosen[loose(role)].append(str(heading).strip())
    return dict(chosen)


@lru_cache(maxsize=1024)
def key(heading: str) -> str:
    """A heading less its case, spaces and punctuation, so that `File Name` is `filename`."""
    return re.sub(r"[\W_]", "", loose(heading)) or loose(heading)


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", loose(re.sub("(?<=[a-z])(?=[A-Z])", " ", heading))))


def _match(role: str, name: str, heading: str) -> re.Match[str] | None:
    return re.fullmatch(_AROUND.get(role, "{}").format(name), key(heading))


def named(role: str, headings: Sequence[str]) -> list[str]:
    """The headings that are a name of the role, the best first."""
    found = [h for name in _NAMES[role].split() for h in headings if _match(role, name, h)]
    if role not in TIME_ROLES:
        return found
    if not any("onset" in key(heading) for heading in headings):
        found = [heading for heading in found if "offset" not in key(heading)]  # may be a start
    return sorted(found, key=lambda heading: list(_UNITS).index(unit_of(heading)))


@lru_cache
def unit_of(heading: str) -> Unit:
    """The unit that a heading ends in, as in `end_ms` or `Anfang (ms)`. Seconds if it has none."""
    if "frame" in key(heading):
        return "frames"
    words = _words(heading).split()
    names = "|".join(name for role in TIME_ROLES for name in _NAMES[role].split())
    known = _match("start", f"(?:{names})", heading)
    last = (known["unit"] or "") if known else "ss" if "ss" in words else "".join(words[-1:])
    return next((unit for unit, form in _UNITS.items() if re.fullmatch(form, last)), "seconds")


def find_roles(headings: Sequence[str], chosen: Roles) -> Roles:
    """The user's choice, then what the other headings name. Raises `ValueError`."""
    roles = {role: [_find(name, headings) for name in chosen.get(role, [])] for role in _ROLES}
    free = [heading for heading in headings if not any(heading in had for had in roles.values())]
    for role in _NAMES:
        if role == "group":
            roles[role] += named(role, free)
        elif not roles[role]:
            roles[role] = named(role, free)[:1]
    if roles["start"] and roles["end"]:
        roles["end" if "duration" in chosen and "end" not in chosen else "duration"] = []
    elif not roles["start"] and not roles["end"] and "duration" not in chosen:
        roles["duration"] = []  # that of the whole video
    return roles


def _find(name: str, headings: Sequence[str]) -> str:
    for spelling in (str, key):
        for heading in headings:
            if spelling(heading) == spelling(name):
                return heading
    if name.isdecimal() and 0 < int(name) <= len(headings):
        return headings[int(name) - 1]
    raise ValueError(f"no column is named {name}; the columns are {', '.join(headings)}")


def find_split(spare: Cells) -> list[str]:
    """The column, if any, that holds train and test under another heading than `split`."""
    found = []
    for heading, cells in spare.items():
        filled = [loose(cell) for cell in cells if cell]
        if filled and re.fullmatch("(is|in)?(train|test|holdout)(ing)?(set)?", key(heading)):
            raise ValueError(
                f"the column {heading} may mark the test rows; add a column split that holds "
                f"train or test, or pass --columns 'unused={heading}'"
            )
        if len(filled) > 1 and _mostly([cell in PARTS for cell in filled]):
            found.append(heading)
    if len(found) > 1:
        raise ValueError(
            f"the columns {', '.join(found)} each hold a split; "
            f"choose one, as in --columns 'split={found[0]}'"
        )
    return found


def refuse_unread_times(
    spare: Cells, times: Cells, paths: Sequence[str], labels: Sequence[str]
) -> None:
    """Raises `ValueError` if a spare column may give times that the `times` columns lack.

    To leave such a column unused would train on other footage than was labelled.
    """
    if sum(map(any, times.values())) > 1:
        return
    numbers = {}
    for heading, cells in {**times, **spare}.items():
        words = _words(heading)
        is_other = _NO_TIME.search(words) or _PLAIN_NUMBER.fullmatch(words)
        if heading in spare and not _EDGE.search(words) and (is_other or _is_class(cells, labels)):
            continue
        if heading in spare and _mostly([_is_range(cell) for cell in cells if cell]):
            raise ValueError(
                f"the column {heading} may hold stretches of time; put them in two columns "
                f"start and end, or pass --columns 'unused={heading}'"
            )
        values = [rough_seconds(cell) for cell in cells]
        filled = [bool(re.search(r"\d|.{5}", cell)) for cell in cells]  # not NA, - or the like
        if _mostly([value is not None for value, has in zip(values, filled, strict=True) if has]):
            numbers[heading] = values
    # A file that is listed several times with different numbers is listed a stretch at a time.
    telling = [
        heading
        for heading, values in numbers.items()
        if heading in spare
        and (
            _EDGE.search(_words(heading))
            or len(set(zip(paths, values, strict=True))) > len(set(paths))
        )
    ]
    for pair in combinations(numbers, 2):
        rows = zip(*(numbers[heading] for heading in pair), strict=True)
        if (
            any(h in times or h in telling or _LENGTH.search(_words(h)) for h in pair)
            or _mostly([a < b for a, b in rows if a is not None and b is not None])
            or all(any(re.search(r"[:.,]", cell) for cell in spare[h]) for h in pair)
        ):
            raise ValueError(_question(pair, spare))
    if telling:
        raise ValueError(_question(telling, spare))


def _is_class(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether the cells are the labels over again, numbered from 0 or 1."""
    classes = len(set(labels))
    return 1 < classes == len(set(zip(cells, labels, strict=True))) <= len(labels) / 2 and any(
        set(cells) == set(map(str, range(first, first + classes))) for first in (0, 1)
    )


def _question(headings: Sequence[str], spare: Cells) -> str:
    unused = ",".join(f"unused={heading}" for heading in headings if heading in spare)
    return (
        f"the column{'s' * (len(headings) > 1)} {' and '.join(headings)} may hold times; pass "
        f"--columns start=HEADING,end=HEADING (or duration=HEADING), or --columns '{unused}'"
    )


def _mostly(truths: Sequence[bool]) -> bool:
    """A slip in a few rows does not change what a column is."""
    return bool(truths) and sum(truths) >= 0.75 * len(truths)


def _is_range(cell: str) -> bool:
    match = _RANGE.fullmatch(cell)
    return bool(match and (rough_seconds(match[1]) or 0) < (rough_seconds(match[2]) or 0))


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
        clocks = filter(None, map(_WHOLE_CLOCK.fullmatch, texts))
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
        if total >= self._rewritten_from and self._whole_minutes and _WHOLE_CLOCK.fullmatch(text):
            raise ValueError(
                f"the {column} '{cell}' may be {total:.0f} seconds, or {total / 60:.0f} that a "
                f"spreadsheet took for a time of day when {text[:-3]} was typed; write seconds"
            )
        return total
