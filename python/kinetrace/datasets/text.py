"""Names and lists as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from kinetrace.errors import DatasetError

_GUARD = re.compile(r"^'(?='*\s*[=+\-@])")
# They come along when text is copied from a page or a dialog, or files are joined.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_ESCAPE = re.compile(r"\\([nrt]|x[01789][0-9a-f]|u202[89]|udc[89a-f][0-9a-f])")
# Also a URL whose // was folded by Path, or that has a password and no scheme.
_URL = re.compile(r"\w\w:/|^[^\s/\\:]{2,}:.*@", re.IGNORECASE)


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


def may_be_url(text: str) -> bool:
    return bool(_URL.search(text))


def unguard(cell: str) -> str:
    """A cell less the apostrophe that kept a spreadsheet from taking it for a formula."""
    return _GUARD.sub("", cell)


def unescape(name: str) -> str:
    """A file's name with the line ends and undecodable bytes that a table had spelled out."""
    return _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), name)


def loose(name: str) -> str:
    """What two spellings share that differ in letter case, spacing or how accents are coded."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).casefold().split())


def unify(names: Sequence[str]) -> list[str]:
    """Each name in its most common spelling, so that `Walk`, `walk.` and `walk` are one."""
    spelling: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        spelling.setdefault(loose(name).rstrip("."), name)
    return [spelling[loose(name).rstrip(".")] for name in names]


def some(names: Iterable[object]) -> str:
    """The first few different names, for a message."""
    distinct = list(dict.fromkeys(map(str, names)))
    more = f" and {len(distinct) - 3} more" if len(distinct) > 3 else ""
    return ", ".join(distinct[:3]) + more


def count(number: int, noun: str) -> str:
    """`1 clip`, `2 clips`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
