"""`scan_recordings`, which shares out the runs and joins what they find into one timeline."""

import filecmp
import hashlib
import heapq
import json
import math
import os
import re
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime, tzinfo
from itertools import count
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from kinetrace._version import __version__
from kinetrace.checks import check_number
from kinetrace.errors import InputError, VideoError
from kinetrace.extraction.batch import CacheSetting, job_count, open_cache
from kinetrace.extraction.cluster import ClusterSetting, check_cluster, map_on_cluster
from kinetrace.extraction.workers import map_in_processes, map_in_threads
from kinetrace.files import ScratchFolder, check_writable
from kinetrace.files.atomic import output_errors
from kinetrace.recordings import runs
from kinetrace.recordings.files import (
    Recording,
    absolute,
    find_chains,
    find_files,
    listed,
    name_of,
    open_recording,
)
from kinetrace.recordings.names import instants, on_clock
from kinetrace.recordings.runs import Found, Run, Settings, plan_runs
from kinetrace.report.clips import ClipSettings, adopt_clip
from kinetrace.report.entries import Entry, Origin, Summary
from kinetrace.scanning import scan
from kinetrace.scanning.scanner import ModelLike, as_model
from kinetrace.text import TIME_ADVICE, parse_time, printable
from kinetrace.video.regions import as_regions

PathLike = str | os.PathLike[str]
Moment = datetime | float | str | None

# Raise this when a scan comes to find other events in the same files.
_RUN_VERSION = 1
# In seconds: the most that a file is taken to last without a look at it, and the most by which
# consecutive files' clocks overlap.
_LONGEST_FILE, _OVERLAP = 48 * 3600, 2.0
_CLOCK_TEXT = re.compile(r"\d{4}-\d\d-\d\d.*")


def scan_recordings(
    model: ModelLike,
    paths: PathLike | Iterable[PathLike],
    *,
    start: Moment = None,
    end: Moment = None,
    time_zone: str | tzinfo | None = None,
    clips: ClipSettings | None = None,
    thumbnails: bool = False,
    jobs: int | None = None,
    cluster: ClusterSetting = None,
    cache: CacheSetting = True,
    notify: Callable[[str], None] | None = None,
    progress: Callable[[float], object] | None = None,
    **scan_arguments: Any,
) -> "RecordingsScan":
    """The events in folders or files of recordings, in order of time.

    A camera's consecutive files are scanned as one recording. A file that cannot be read is named
    in `RecordingsScan.summaries`, and stops no other. Other arguments are those of `scan`.

    Args:
        start, end: a `datetime` or text such as "2027-01-01 12:30". Or seconds, as a number or as
            text such as "1:15.5", from the first recording's start. A recording without a clock
            counts them from its own start.
        time_zone: the recorder's, such as "Europe/Berlin". By default, this computer's.
        clips: where to save the events as videos.
        thumbnails: give each entry a small picture.
        jobs: how many processes scan at once. By default, one for each core.
        cluster: a Dask scheduler's address, or a client, whose workers scan instead.
        cache: keep finished work, so that a scan of the same files goes on where it stopped. True
            uses the feature cache's folder, and a path another.
        notify: called with each note and each fault. By default they are warnings.
        progress: called with the seconds scanned, of `RecordingsScan.duration`.

    Example:
        for entry in scan_recordings("model.ktm", "recordings", start="2027-01-01 18:00"):
            print(entry.event.wall_start, entry.event.label, entry.origin.file)
    """
    trained, zone = None if model is None else as_model(model), _as_zone(time_zone)
    arguments: dict[str, Any] = {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in scan_arguments.items()
    }
    if refused := [n for n in ("updates", "on_window", "on_frame", "on_look") if arguments.get(n)]:
        raise InputError(
            f"a scan of recordings gives finished events only, and takes no {refused[0]}"
        )
    scan(trained, np.zeros((1, 16, 16), np.uint8), **arguments).close()  # It checks the arguments.
    if clips:
        check_writable(Path(clips.folder) / "clip.mp4")
    check_cluster(cluster)
    settings = Settings(trained, arguments, zone, clips, bool(thumbnails), cluster is not None)
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    bounds = _as_bound("start", start, zone), _as_bound("end", end, zone)
    return RecordingsScan(settings, given, bounds, jobs, cluster, cache, notify, progress)


def most_active(entries: Iterable[Entry], count: int | None = None) -> list[Entry]:
    """The entries in which the most happened first, or only the first `count` of those."""
    return sorted(entries, key=lambda entry: -entry.event.activity)[:count]


class _Stopped(Exception):
    pass


class RecordingsScan:
    """An iterator of `Entry`, and a context manager that ends its workers.

    Ctrl-C while it works gives the events of the finished runs, and raises `KeyboardInterrupt`
    after them.
    """

    duration: float
    """The seconds of video in the range."""
    resumed = 0.0
    """How many of them an earlier scan had finished. It is known once the iteration has begun."""
    has_clock: bool
    """Whether any event can have a `wall_start`."""

    def __init__(
        self,
        settings: Settings,
        paths: list[PathLike],
        bounds: tuple[datetime | float | None, datetime | float | None],
        jobs: int | None,
        cluster: ClusterSetting,
        cache: CacheSetting,
        notify: Callable[[str], None] | None,
        progress: Callable[[float], object] | None,
    ) -> None:
        self._settings, self._jobs, self._cluster = settings, job_count(jobs), cluster
        self._cache, self._notify = open_cache(cache), notify or warnings.warn
        self._progress = progress or (lambda _: None)
        self._stopped, self._done = False, 0.0
        self._summaries: dict[Path, Summary] = {}
        self._places: dict[Path, int] = {}
        self._runs = self._plan(paths, *bounds)
        self.duration = sum(run.seconds for _, run in self._runs)
        self.has_clock = any(run.files[0].began is not None for _, run in self._runs)
        self._entries = self._in_order()

    @property
    def summaries(self) -> list[Summary]:
        """One for each file that has been scanned, or that could not be, in order of time."""
        return sorted(
            self._summaries.values(),
            key=lambda each: each.wall_start.timestamp() if each.wall_start else math.inf,
        )

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Entry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> None:
        """End after the finished runs' events. Safe from another thread or a signal handler."""
        self._stopped = True

    def close(self) -> None:
        self._entries.close()

    def _plan(
        self, paths: list[PathLike], start: datetime | float | None, end: datetime | float | None
    ) -> list[tuple[int, Run]]:
        """The runs in order of time, each with the number of its chain."""
        settings = self._settings
        files = find_files(
            paths, Path(settings.clips.folder) if settings.clips else None, self._fail
        )
        if len(files) > 1 and settings.arguments.get("boxes") is not None:
            raise InputError("boxes are of one video, so they cannot be given for several files")
        near = [file for file in files if _may_reach(file, start, end, settings.zone)]
        recordings = []
        for file, opened in zip(
            near, map_in_threads(open_recording, near, self._jobs), strict=True
        ):
            if isinstance(opened, str):
                self._fail(file, opened)
            else:
                recordings.append(opened)
        if not recordings and len(near) == len(files):
            causes = [each.failure for each in self._summaries.values()]
            more = f"; nor can the {len(causes) - 1:,} others be read" if len(causes) > 1 else ""
            raise VideoError(f"{causes[0]}{more}" if causes else "no recordings were given")
        for summary in self._summaries.values():
            self._notify(str(summary.failure))
        chains = find_chains(recordings, settings.zone, self._notify)
        places = {file: place for place, file in enumerate(files)}
        chains.sort(key=lambda chain: places[chain[0].given])
        every = [each for chain in chains for each in chain]
        self._places = {each.file: place for place, each in enumerate(every)}
        began = [each.began for each in every if each.began is not None]
        if isinstance(start, datetime) or isinstance(end, datetime):
            chains = [chain for chain in chains if chain[0].began is not None]
            if lacking := [each.given for each in every if each.began is None]:
                names = listed(lacking)
                if not chains and len(near) == len(files):
                    raise InputError(f"no clock time is known for {names}; {TIME_ADVICE}")
                self._notify(f"Passed over {names} whose clock time is not known.")
        planned = []
        for number, chain in enumerate(chains):
            zero = 0.0 if chain[0].began is None else min(began)
            since, until = _seconds(start, zero, -math.inf), _seconds(end, zero, math.inf)
            if since >= until:
                raise InputError("end must come after start")
            planned += [(number, run) for run in plan_runs(chain, since, until, settings)]
        if not planned:
            raise InputError(f"no recording lies between start and end{self._extent(files, began)}")
        return sorted(planned, key=lambda each: self._moment(each[1].files[0], each[1].start))

    def _extent(self, files: list[Path], began: list[float]) -> str:
        zone = self._settings.zone
        times = began + [
            t for file in files if (at := name_of(file).time) for t in instants(at, zone)
        ]
        if not times:
            return ""
        first, last = (f"{on_clock(t, zone):%Y-%m-%d %H:%M:%S}" for t in (min(times), max(times)))
        return f"; the first file begins at {first}, and the last at {last}"

    def _fail(self, path: Path, cause: str) -> None:
        self._summaries[path] = Summary(Origin(printable(path), absolute(path)), failure=cause)

    def _moment(self, recording: Recording, seconds: float) -> tuple[float, float]:
        """Its place in the timeline. Files without a clock come last, one after another."""
        if recording.began is None:
            return self._places[recording.file], seconds
        return -1, recording.began + seconds

    def _in_order(self) -> Generator[Entry]:
        """An event waits until no later run can give an earlier one."""
        waiting: list[tuple[tuple[float, float], int, Entry]] = []
        serial, failure = count(), None
        try:
            with closing(self._finished()) as finished:
                for number, entries in enumerate(finished, 1):
                    for recording, entry in entries:
                        moment = self._moment(recording, entry.event.start)
                        heapq.heappush(waiting, (moment, next(serial), entry))
                    for _, run in self._runs[number : number + 1]:
                        due = self._moment(run.files[0], run.start - _OVERLAP)
                        while waiting and waiting[0][0] < due:
                            yield heapq.heappop(waiting)[2]
        except _Stopped:
            pass
        except (KeyboardInterrupt, Exception) as error:
            failure = error
        yield from (entry for _, _, entry in sorted(waiting))
        if failure:
            raise failure

    def _finished(self) -> Generator[list[tuple[Recording, Entry]]]:
        """Each run's own entries, from the cache or a worker."""
        recipe, clips = _recipe(self._settings), self._settings.clips
        keys = [run.key(recipe) for _, run in self._runs]
        due = {
            place: run for place, (_, run) in enumerate(self._runs) if not self._cached(keys[place])
        }
        self.resumed = self.duration - sum(run.seconds for run in due.values())
        overruns = defaultdict[int, float](lambda: -math.inf)
        with ExitStack() as stack:
            settings, mover = self._settings, None
            if clips:
                mover = _ClipMover(clips)
                drafts = stack.enter_context(mover.drafts())
                settings = replace(settings, clips=ClipSettings(drafts, clips.lead_in))
            tasks = [replace(run, settings=settings) for run in due.values()]
            outcomes = stack.enter_context(closing(self._map(tasks)))
            for place, (chain, run) in enumerate(self._runs):
                self._poll()
                cached = None if place in due else self._cached(keys[place])
                if place in due:
                    found = next(outcomes)
                else:  # The cache may have made room since.
                    found = cached or self._run_here(replace(run, settings=settings))
                files = {each.file: each for each in run.files}
                entries = []
                for index, (reach, entry) in enumerate(found.entries):
                    own, recording = reach > overruns[chain], files[entry.origin.file or Path()]
                    if mover and not cached:
                        entry = mover.move(entry, recording) if own else _without_clip(entry)
                        found.entries[index] = reach, entry
                    if own:
                        entries.append((recording, replace(entry, origin=self._origin(recording))))
                if self._cache and not cached and not found.failures:
                    self._cache.put(keys[place], found.to_arrays())
                overruns[chain] = found.overrun
                self._account(run, found)
                yield entries

    def _cached(self, key: str) -> Found | None:
        """A run whose clips are gone is scanned again, unless a limit is there to remove them."""
        if not (arrays := self._cache and self._cache.get(key, [runs.MEMBER])):
            return None
        found, clips = Found.from_arrays(arrays), self._settings.clips
        for index, (reach, entry) in enumerate(found.entries):
            if entry.clip and not entry.clip.path.exists():
                if not (clips and clips.limit and entry.clip.path.parent.exists()):
                    return None
                found.entries[index] = reach, replace(entry, clip=None)
        return found

    def _map(self, tasks: list[Run]) -> Generator[Found]:
        if self._cluster is not None:
            return map_on_cluster(tasks, self._cluster, self._poll)
        if (workers := min(self._jobs, len(tasks))) > 1:
            return map_in_processes(Run.run, tasks, workers, Run.crashed, self._poll)
        return (self._run_here(task) for task in tasks)

    def _run_here(self, run: Run) -> Found:
        def watch(seconds: float) -> bool:
            self._progress(self._done + seconds)
            return self._stopped

        found = run.run(watch)
        self._poll()
        return found

    def _poll(self) -> None:
        if self._stopped:
            raise _Stopped

    def _origin(self, recording: Recording) -> Origin:
        ignored = as_regions(self._settings.arguments.get("ignore", ()))
        return Origin(printable(recording.given), recording.file, None, tuple(ignored))

    def _account(self, run: Run, found: Found) -> None:
        """Adds a run to its files' summaries. Runs overlap, so two may tell of one fault."""
        failures = dict(found.failures)
        for place, each in enumerate(run.files):
            seconds = sum(found.seconds[place : place + 1])
            losses = [text for where, text in found.losses if where == place]
            if not (seconds or losses or place in failures):
                continue
            wall = None if each.began is None else on_clock(each.began, self._settings.zone)
            old = self._summaries.get(each.given) or Summary(self._origin(each), wall_start=wall)
            new = [text for text in dict.fromkeys(losses) if text not in old.losses]
            for text in new:
                self._notify(f"{old.origin.name}: {text}")
            if place in failures and not old.failure:
                self._notify(failures[place])
            self._summaries[each.given] = replace(
                old,
                seconds=old.seconds + seconds,
                losses=(*old.losses, *new),
                passed_over=old.passed_over + found.passed_over,
                failure=old.failure or failures.get(place),
            )
            found.passed_over = 0.0
        for note in found.notes:
            self._notify(note)
        self._done += run.seconds
        self._progress(self._done)


class _ClipMover:
    """Moves the runs' clips into the user's folder, once it is known which of them count."""

    def __init__(self, settings: ClipSettings) -> None:
        self._settings, self._folder = settings, Path(settings.folder).absolute()
        self._earlier: dict[int, list[Path]] = defaultdict(list)
        with output_errors(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            for clip in filter(Path.is_file, self._folder.glob("[!.]*/*.mp4")):
                self._earlier[clip.stat().st_size].append(clip)

    def drafts(self) -> ScratchFolder:
        with output_errors(self._folder):
            return ScratchFolder(self._folder)

    def move(self, entry: Entry, recording: Recording) -> Entry:
        """A clip that is there already, under any label, is not saved twice."""
        if not entry.clip:
            return entry
        with output_errors(draft := entry.clip.path):
            alike = self._earlier[draft.stat().st_size]
            path = next((p for p in alike if p.exists() and filecmp.cmp(p, draft, False)), None)
            if path:
                alike.remove(path)
                draft.unlink()
            else:
                # With a clock, a clip's name has the time, and needs only the camera's.
                named = recording.began is not None and recording.name.time
                source = recording.name.short_camera if named else recording.file.name
                path = adopt_clip(draft, entry.event, source, self._settings).absolute()
        return replace(entry, clip=replace(entry.clip, path=path))


def _without_clip(entry: Entry) -> Entry:
    if entry.clip:
        entry.clip.path.unlink(missing_ok=True)
    return replace(entry, clip=None)


def _recipe(settings: Settings) -> str:
    """All but the files that a run's result depends on."""

    def plain(value: Any) -> object:
        if isinstance(value, np.ndarray):
            return value.tolist()
        if isinstance(value, set | frozenset):
            return sorted(value)
        return dict(value) if isinstance(value, Mapping) else repr(value)

    contents = hashlib.sha256()
    if settings.model:
        with ScratchFolder() as scratch:
            settings.model.save(scratch / "model")
            contents.update((scratch / "model").read_bytes())
    if isinstance(boxes := settings.arguments.get("boxes"), str | os.PathLike):
        contents.update(Path(boxes).read_bytes())
    clips = settings.clips and replace(settings.clips, folder=Path(settings.clips.folder).resolve())
    outputs = settings.zone or time.tzname, clips, settings.thumbnails
    constants = __version__, _RUN_VERSION, runs.RUN, runs.WARM_UP, runs.PATIENCE
    recipe = constants, contents.hexdigest(), settings.arguments, outputs
    return json.dumps(recipe, sort_keys=True, default=plain)


def _as_zone(zone: str | tzinfo | None) -> tzinfo | None:
    if zone is None or isinstance(zone, tzinfo):
        return zone
    try:
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, OSError, TypeError, ValueError):
        raise InputError(f"no time zone is called {zone!r}; name one like Europe/Berlin") from None


def _as_bound(name: str, given: Moment, zone: tzinfo | None) -> datetime | float | None:
    """A time with its zone, or seconds."""
    if isinstance(given, str):
        text = given.strip()
        try:
            given = (
                datetime.fromisoformat(text) if _CLOCK_TEXT.fullmatch(text) else parse_time(text)
            )
        except ValueError:
            given = None
        if given is None:
            raise InputError(
                f"{name} is no time: {text!r}; {TIME_ADVICE}, or a time like 2027-01-01 12:30"
            )
    if not isinstance(given, datetime):
        return None if given is None else check_number(name, given, 0, math.inf)
    if not 1971 <= given.year < 9999:
        raise InputError(f"{name} must be after 1970, not in the year {given.year}")
    if len(times := instants(given, zone)) != 1:
        raise InputError(
            f"{name}: the clocks changed at {given}, so add its offset, as in {given}+01:00"
        )
    return on_clock(times[0], zone)


def _seconds(bound: datetime | float | None, zero: float, default: float) -> float:
    if bound is None:
        return default
    return bound.timestamp() if isinstance(bound, datetime) else zero + bound


def _may_reach(
    file: Path, start: datetime | float | None, end: datetime | float | None, zone: tzinfo | None
) -> bool:
    """False if its name shows that the file is outside the range, so it need not be opened."""
    if not (named := name_of(file).time) or not (times := instants(named, zone)):
        return True
    if isinstance(end, datetime) and times[0] >= end.timestamp():
        return False
    # An end in seconds counts from the first file.
    early = isinstance(start, datetime) and times[-1] + _LONGEST_FILE < start.timestamp()
    return not early or isinstance(end, float)
