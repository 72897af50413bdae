"""Finding recordings, and putting each camera's in order of time."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import pairwise
from pathlib import Path

from kinetrace.datasets.folders import find_videos, is_video_name, walk
from kinetrace.errors import (
    DatasetError,
    InputError,
    VideoError,
    input_path,
    is_misplaced_url,
    redact,
)
from kinetrace.recordings.names import Name, instants, read_name
from kinetrace.text import counted, printable, some
from kinetrace.video.chain import FIRST_YEAR, Header, read_header

# In seconds: how far a file may begin from the end of the one before, and still follow it. Names
# are rounded to a second, whereas timestamps are exact.
_CLOCK_SLACK, _STAMP_SLACK = 1.5, 0.25


@dataclass(frozen=True)
class Recording:
    given: Path
    file: Path
    """By a path that holds anywhere."""
    name: Name
    header: Header
    version: tuple[int, int, int]
    """Its size, and the times at which it was last changed. Reading it all would take too long."""
    began: float | None = None
    """The Unix time of its first frame."""


def holds_recordings(path: str | os.PathLike[str]) -> bool:
    """Whether it is a folder, and not one whose numbered images are the frames of a video."""
    folder = input_path(path)
    try:
        return os.path.isdir(folder) and find_videos(folder)[0] != [folder]  # noqa: PTH112
    except DatasetError:  # A part of it cannot be listed, which the scan will report.
        return True


def find_files(
    paths: Iterable[str | os.PathLike[str]], skip: Path | None, fail: Callable[[Path, str], object]
) -> list[Path]:
    """Each file once, in the order of the names' numbers. The folder `skip` is not entered."""
    found: dict[str, Path] = {}
    skipped = frozenset([skip.resolve()] if skip else [])

    def unlisted(folder: Path, error: OSError) -> None:
        fail(folder, f"{printable(folder)}: {error.strerror}")

    for given in paths:
        if is_misplaced_url(given) or given == "-":
            raise InputError(f"{redact(os.fspath(given))}: is not a file or a folder of recordings")
        files = [path := input_path(given)]
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            if path.resolve() in skipped:
                raise InputError(f"{printable(path)}: the clips need a folder of their own")
            files = [f for f in walk(path, skipped, unlisted) if f.name[0] != "."]
            if not (files := [file for file in files if is_video_name(file.name)]):
                fail(path, f"{printable(path)}: holds no videos")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return sorted(found.values(), key=lambda file: re.sub(r"\d+", _padded, str(file)))


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)


def listed(files: list[Path]) -> str:
    return f"{counted(len(files), 'file')} ({printable(some(files))})"


def absolute(path: Path) -> Path:
    return path.parent.resolve() / path.name


def name_of(path: Path) -> Name:
    name = read_name(absolute(path))
    return replace(name, time=None) if name.time and name.time.year < FIRST_YEAR else name


def open_recording(path: Path) -> Recording | str:
    """The recording, or why it cannot be read."""
    try:
        header, status = read_header(path), path.stat()
    except VideoError as error:
        return printable(error)
    except OSError as error:
        return f"{printable(path)}: {error.strerror}"
    version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return Recording(path, absolute(path), name_of(path), header, version)


def find_chains(
    recordings: list[Recording], zone: tzinfo | None, notify: Callable[[str], object]
) -> list[list[Recording]]:
    """The recordings with their clock times, in lists of which each file follows the one before."""
    chains: list[list[Recording]] = []
    unsure = []
    for files in _cameras(recordings):
        timed = list(_with_clocks(files, zone))
        unsure += [r.given for r in timed if r.began is None and (r.name.time or r.header.created)]
        timed.sort(key=lambda each: (each.began is None, each.began or each.name.number or 0))
        chains.append(timed[:1])
        for before, after in pairwise(timed):
            if _follows(before, after):
                chains[-1].append(after)
            else:
                chains.append([after])
    if unsure:
        notify(
            f"No clock time is given for {listed(unsure)}, as several files state the same time, "
            "or the clocks changed in that hour."
        )
    return chains


def _cameras(recordings: list[Recording]) -> Iterator[list[Recording]]:
    groups = defaultdict(list)
    for recording in recordings:
        groups[recording.name.camera, recording.file.suffix.lower()].append(recording)
    for group in groups.values():
        numbered = defaultdict(list)
        for recording in group:
            numbered[recording.name.number].append(recording)
        # A number that comes again names a camera, and does not count files.
        yield from [group] if len(numbered) == len(group) else numbered.values()


def _with_clocks(files: list[Recording], zone: tzinfo | None) -> Iterator[Recording]:
    """The name comes first, as copying or converting a file may give it a new creation time."""
    first: dict[datetime | None, float] = {}
    for each in sorted(files, key=lambda each: each.header.first_stamp):
        first.setdefault(each.header.created, each.header.first_stamp)
    stated = Counter((each.header.created, round(each.header.first_stamp)) for each in files)
    for each in files:
        created, stamp, times = each.header.created, each.header.first_stamp, list[float]()
        # The pieces of one recording may all carry its creation time.
        if created and stated[created, round(stamp)] == 1:
            times = [time + stamp - first[created] for time in instants(created, zone)]
        if each.name.time:
            named = instants(each.name.time, zone)
            agreed = [time for time in named if any(abs(time - other) < 900 for other in times)]
            times = named if len(named) == 1 else agreed
        yield replace(each, began=times[0] if len(times) == 1 else None)


def _follows(before: Recording, after: Recording) -> bool:
    old, new = before.header, after.header
    number = before.name.number
    if not old.whole or old.coding != new.coding:
        return False
    if number is not None and after.name.number not in (number, number + 1):
        return False
    if before.began is not None and after.began is not None:
        return abs(after.began - before.began - old.length) <= _CLOCK_SLACK
    counts_on = abs(new.first_stamp - old.first_stamp - old.length) <= _STAMP_SLACK
    return before.began == after.began and counts_on and new.first_stamp > old.first_stamp
