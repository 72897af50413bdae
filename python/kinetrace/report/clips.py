"""Saving a scan's events as videos."""

import hashlib
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from kinetrace.checks import check_number
from kinetrace.errors import InputError
from kinetrace.files import Kind, ScratchFolder, check_writable
from kinetrace.results import Event
from kinetrace.text import clock
from kinetrace.video.subject_note import subject_note
from kinetrace.video.write import write_timed

if TYPE_CHECKING:
    from kinetrace.scanning import Scan

# What would leave the folder, hide it, or be refused by a memory stick's file system.
_UNSAFE = re.compile('[\x00-\x1f\x7f/\\\\:*?"<>|\ud800-\udfff]|^[. ]|[. ]\\Z')
_LONGEST = 120  # bytes of a name that come from the user's
_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d+)?)\s*([KMGT])(i?)B?\s*", re.IGNORECASE)
_LONGEST_LEAD_IN = 600


@dataclass(frozen=True)
class ClipSettings:
    """Where and how a scan's events are saved.

    Args:
        folder: it gets a folder for each label.
        lead_in: the seconds before its event that a clip shows, at least.
        limit: the bytes that the scans' own clips in the folder may take. None removes nothing.
    """

    folder: str | os.PathLike[str]
    lead_in: float = 3.0
    limit: int | None = None

    def __post_init__(self) -> None:
        check_number("lead_in", self.lead_in, 0, _LONGEST_LEAD_IN)
        if self.limit is not None:
            check_number("the clips' limit, in bytes,", self.limit, 1, math.inf)


def parse_size(text: str) -> int:
    """The bytes in a size such as "20GB", "500 MB" or "1.5TiB".

    The unit is required, as a limit of "20" bytes would remove every clip.
    """
    match = _SIZE.fullmatch(text) if isinstance(text, str) else None
    if not match or not float(match[1]):
        raise InputError(f"a size must be above 0 and have a unit, as in 20GB, got {text!r}")
    unit = (1024 if match[3] else 1000) ** ("KMGT".index(match[2].upper()) + 1)
    return math.ceil(float(match[1]) * unit)


class ClipFolder:
    """Saves the events of a scan made with `keep=True` as `FOLDER/LABEL/SOURCE_at_TIME.mp4`.

    No file is replaced, and no two labels' folders get the same name, so clips can be moved between
    them. Ignored regions are painted over, so that a model learns what a scan will show it. A clip
    has the whole picture. Its name ends in its subject's track, and its metadata holds the box.
    """

    def __init__(self, folder: str | os.PathLike[str], scan: "Scan") -> None:
        self._folder, self._scan = Path(folder), scan
        check_writable(self._folder / "clip.mp4")
        self._source = _source_name(scan.footage.name)

    def save(self, event: Event) -> Path | None:
        """Call it before the scan is asked for its next event. None if it has no frames left."""
        frames = self._scan.excerpt(event.start, event.end)
        first = next(frames, None)
        if first is None:
            return None
        folder = self._folder / _folder_name(str(event.label))
        timed = ((frame.time, frame.pixels(frame.size, "rgb")) for frame in chain([first], frames))
        note = subject_note(event.box, max(event.peak - first.time, 0)) if event.box else ""
        track = "" if event.track is None else f"_track{event.track}"
        folder.mkdir(parents=True, exist_ok=True)
        with ScratchFolder(folder) as scratch:
            write_timed(draft := scratch / "draft", timed, Kind.VIDEO, note)
            return draft.replace(self._claim(folder, self._stem(event) + track))

    def _stem(self, event: Event) -> str:
        """`datasets.naming` reads the recording back from it. A live one starts anew each day."""
        if wall := event.wall_start:
            return f"{self._source}_{wall:%Y-%m-%d_at_%Hh%Mm%S}.{wall.microsecond // 100_000}s"
        return "{}_at_{:0>2}h{}m{}s".format(self._source, *clock(event.start).split(":"))

    def _claim(self, folder: Path, stem: str) -> Path:
        """Makes an empty file of a free name, which another scan then cannot take."""
        number = 0
        while True:
            number += 1
            name = f"{stem}.mp4" if number == 1 else f"{stem}-{number}.mp4"
            if not any(os.path.lexists(other / name) for other in self._folder.iterdir()):
                try:
                    (folder / name).touch(exist_ok=False)
                except FileExistsError:
                    continue
                return folder / name


def _source_name(source: str) -> str:
    """A stream's host and port, or a file's name without its extension."""
    name = PurePosixPath(source).stem
    with suppress(ValueError):  # A host such as [1:2] is refused when it is opened.
        if (url := urlsplit(source)).scheme and url.netloc:
            name = url.netloc.rpartition("@")[2]
    return _short(re.sub(r"[^\w-]+", "_", name).strip("_-") or "video")


def _folder_name(label: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return quote(match[0], safe="", errors="surrogatepass").replace(".", "%2E")

    return _short(_UNSAFE.sub(escaped, label)) or "_"


def _short(name: str) -> str:
    raw = name.encode()
    if len(raw) <= _LONGEST:
        return name
    return f"{raw[: _LONGEST - 9].decode(errors='ignore')}-{hashlib.sha256(raw).hexdigest()[:8]}"
