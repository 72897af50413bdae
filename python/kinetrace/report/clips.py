"""Saving a scan's events as videos."""

import hashlib
import math
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import quote, urlsplit

from kinetrace.checks import check_number
from kinetrace.errors import InputError
from kinetrace.files import ScratchFolder, check_writable
from kinetrace.files.atomic import output_errors
from kinetrace.report.entries import SavedClip
from kinetrace.report.ledger import Ledger
from kinetrace.results import Event
from kinetrace.text import clock
from kinetrace.video.container import is_video_name
from kinetrace.video.subject_note import event_note

if TYPE_CHECKING:
    from kinetrace.scanning import Scan

# What would leave the folder, hide it, or be refused by a memory stick's file system.
_UNSAFE = re.compile('[\x00-\x1f\x7f/\\\\:*?"<>|\ud800-\udfff]|^[. ]|[. ]\\Z')
_LONGEST = 120  # bytes of a name that come from the user's
_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d+)?)\s*([KMGT])(i?)B?\s*", re.IGNORECASE)
_LONGEST_LEAD_IN = 600
# Seconds: more than MP4 rounds a time by, and less than lie between two frames.
_ROUNDING = 2e-5


@dataclass(frozen=True)
class ClipSettings:
    """Where and how a scan's events are saved.

    Args:
        folder: it gets a folder for each label.
        lead_in: the seconds before its event that a clip shows.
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
    unit: int = (1024 if match[3] else 1000) ** ("KMGT".index(match[2].upper()) + 1)
    return math.ceil(float(match[1]) * unit)


class ClipFolder:
    """Saves the events of a scan made with `keep=True` as `FOLDER/LABEL/SOURCE_at_TIME.mp4`.

    No file is replaced, and no two labels' folders get the same name, so clips can be moved between
    them. Ignored regions are painted over, so that a model learns what a scan will show it. A clip
    has the whole picture. Its name ends in its subject's track, and it notes the box and the
    event's times. `lead_in` and `limit` are as in `ClipSettings`.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        scan: "Scan",
        *,
        lead_in: float = 0.0,
        limit: int | None = None,
    ) -> None:
        self._settings = ClipSettings(folder, lead_in, limit)
        self._folder, self._scan = Path(folder), scan
        check_writable(self._folder / "clip.mp4")
        scan.footage.lead_in = max(scan.footage.lead_in, lead_in)

    def save(self, event: Event) -> Path | None:
        """Call it before the scan is asked for its next event. None if it has no frames left."""
        clip = self.hold(event)()
        return clip.path if clip else None

    def hold(self, event: Event) -> Callable[[], SavedClip | None]:
        """Keeps the event's video, and gives a function that saves it later, on any thread."""
        scan, lead_in = self._scan, self._settings.lead_in
        write = scan.footage.hold(event.start, event.end, lead_in, scan.ignored)
        return partial(self._save, event, write)

    def _save(self, event: Event, write: Callable[[BinaryIO], list[float]]) -> SavedClip | None:
        with output_errors(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            with ScratchFolder(self._folder) as scratch:
                with (draft := scratch / "draft").open("wb") as file:
                    times = write(file)
                    if not times or times[-1] < event.start:
                        return None
                    file.seek(0, os.SEEK_END)
                    file.write(_note(event, times))
                    file.flush()
                    os.fsync(file.fileno())
                path = adopt_clip(draft, event, self._scan.name, self._settings)
        # It is rounded down to the millisecond, so that a table's times leave out no frame.
        return SavedClip(path, max(math.floor((event.start - times[0]) * 1000 + 1e-6), 0) / 1000)


def adopt_clip(draft: Path, event: Event, source: str, settings: ClipSettings) -> Path:
    """Moves a finished clip to a free name in its label's folder, and keeps to the limit."""
    folder, stem = Path(settings.folder), _stem(event, _source_name(source))
    names = (f"{stem}.mp4" if number == 1 else f"{stem}-{number}.mp4" for number in count(1))
    own = folder / _folder_name(str(event.label))
    with output_errors(own / f"{stem}.mp4"):
        own.mkdir(parents=True, exist_ok=True)
        with Ledger.locked(folder) as ledger:
            labels = list(folder.iterdir())
            name = next(n for n in names if not any(os.path.lexists(to / n) for to in labels))
            shutil.move(draft, own / name)
            ledger.add(own / name, settings.limit)
    return own / name


def _stem(event: Event, source: str) -> str:
    """`datasets.naming` reads the recording back from it. A live one starts anew each day."""
    track = "" if event.track is None else f"_track{event.track}"
    if wall := event.wall_start:
        return f"{source}_{wall:%Y-%m-%d_at_%Hh%Mm%S}.{wall.microsecond // 100_000}s{track}"
    return "{}_at_{:0>2}h{}m{}s{}".format(source, *clock(event.start).split(":"), track)


def _note(event: Event, times: list[float]) -> bytes:
    """For a clip of the source's frames at `times`."""
    first = next(time for time in times if time >= event.start)
    start, end = max(first - times[0] - _ROUNDING, 0), event.end - times[0] + _ROUNDING
    return event_note(start, end, event.box, max(event.peak - times[0], 0))


def _source_name(source: str) -> str:
    """A name that was given, a stream's host and port, or a file's name without its extension."""
    path = PurePosixPath(source)
    name = path.stem if is_video_name(source) else path.name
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
