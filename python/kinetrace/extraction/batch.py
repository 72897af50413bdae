"""Extracting a batch of clips through the cache."""

import os
from collections import ChainMap
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from kinetrace.checks import check_integer
from kinetrace.errors import InputError, KinetraceError, VideoError
from kinetrace.extraction.extractor import Extractor, Record
from kinetrace.extraction.keys import KeyMaker
from kinetrace.extraction.workers import map_in_processes, map_in_threads
from kinetrace.storage import Arrays, FeatureCache, default_cache_dir
from kinetrace.video import Clip, VideoLike
from kinetrace.video.tensors import as_array

CacheSetting = bool | str | os.PathLike[str]

# Processes take half a second to start, so a small batch goes to threads, unless a clip in it is
# so long that Ctrl-C could not wait for it.
_BYTES_WORTH_PROCESSES = 40_000_000
_LONG_CLIP_BYTES = 2_000_000
_TYPICAL_COMPRESSION = 30


def job_count(jobs: int | None) -> int:
    """How many cores `jobs` stands for: None and -1 mean all of them."""
    wanted = -1 if jobs in (None, -1) else check_integer("jobs", jobs, 1)
    return int(joblib.effective_n_jobs(wanted))


def open_cache(cache: CacheSetting) -> FeatureCache | None:
    return FeatureCache(default_cache_dir() if cache is True else Path(cache)) if cache else None


def extract_records(
    needs: Mapping[Extractor, Sequence[str]],
    videos: Iterable[VideoLike | Record],
    *,
    jobs: int | None,
    cache: CacheSetting,
) -> Generator[Record | KinetraceError]:
    """Yield each clip's record, or the error that it gave, in order.

    `needs` names the arrays to keep from each extractor.
    """
    batch, cores = as_batch(videos), job_count(jobs)
    store = open_cache(cache)
    with ExitStack() as stack:
        streams = [
            stack.enter_context(closing(_extract(extractor, names, batch, cores, store)))
            for extractor, names in needs.items()
        ]
        for results in zip(*streams, strict=True):
            errors = [result for result in results if isinstance(result, KinetraceError)]
            if errors:
                yield errors[0]
            else:
                yield Record(frozenset(needs), dict(ChainMap(*results)))


def _extract(
    extractor: Extractor,
    names: Sequence[str],
    videos: Sequence[VideoLike | Record],
    cores: int,
    store: FeatureCache | None,
) -> Generator[Arrays | KinetraceError]:
    key_of = KeyMaker(extractor)
    items = [
        video
        if isinstance(video, Record)
        else _Task(extractor, video, tuple(names), store, key_of(video) if store else None)
        for video in videos
    ]
    # Of several clips with one key, the first is extracted and the others find it in the cache.
    missing: dict[object, _Task] = {}
    for item in items:
        if isinstance(item, _Task) and not (store and item.key and item.key in store):
            missing.setdefault(item.key or item, item)
    tasks = list(missing.values())
    if tasks:
        extractor.prepare()
    workers = min(cores, len(tasks)) if extractor.in_workers else 1
    if workers <= 1:
        tasks = []
    delegated, threads = set(tasks), ThreadpoolController()
    with closing(_run_all(tasks, workers)) as results:
        for item in items:
            if isinstance(item, Record):
                yield _checked(item, extractor, names)
            elif item in delegated:
                yield next(results)
            else:
                with threads.limit(limits=cores):
                    result = item.run()
                yield result
    if store and missing:
        store.trim({item.key for item in items if isinstance(item, _Task)})


@dataclass(frozen=True, eq=False)
class _Task:
    extractor: Extractor
    video: VideoLike
    names: tuple[str, ...]
    cache: FeatureCache | None
    key: str | None

    def run(self) -> Arrays | KinetraceError:
        arrays = self.cache.get(self.key, self.names) if self.cache and self.key else None
        if arrays is None:
            try:
                arrays = self.extractor(self.video)
            except KinetraceError as error:
                # A new error, because the old one's traceback holds the clip's frames.
                return type(error)(*error.args)
            if self.cache and self.key:
                self.cache.put(self.key, arrays)
        return {name: arrays[name] for name in self.names}

    def crashed(self) -> Arrays | KinetraceError:
        name = "a video array" if isinstance(self.video, np.ndarray) else self.video
        return VideoError(f"{name}: the process working on it died, perhaps for lack of memory")


def _run_all(tasks: Sequence[_Task], workers: int) -> Generator[Arrays | KinetraceError]:
    weights = [_weight(task.video) for task in tasks]
    if sum(weights) < _BYTES_WORTH_PROCESSES and max(weights, default=0) < _LONG_CLIP_BYTES:
        return map_in_threads(_Task.run, tasks, workers)
    return map_in_processes(_Task.run, tasks, workers, _Task.crashed)


def as_batch(videos: Iterable[VideoLike | Record]) -> list[VideoLike | Record]:
    """`videos` as a list. One video is refused, as it would pass for a batch of frames."""
    videos = as_array(videos)
    one_array = isinstance(videos, np.ndarray) and (
        videos.ndim in (2, 3) or (videos.ndim == 4 and videos.shape[-1] == 3)
    )
    if one_array or isinstance(videos, str | bytes) or not isinstance(videos, Iterable):
        raise InputError("expected a list of videos; for one video, pass [video]")
    return [as_array(video) for video in videos]


def _checked(record: Record, extractor: Extractor, names: Sequence[str]) -> Arrays:
    if extractor not in record.extractors or not set(names) <= record.arrays.keys():
        raise InputError("a record was extracted for another method or with other settings")
    return record.arrays


def _weight(video: VideoLike) -> int:
    source = as_array(video)
    if isinstance(source, np.ndarray):
        return source.size // _TYPICAL_COMPRESSION
    try:
        return Path(source.path if isinstance(source, Clip) else source).stat().st_size
    except (OSError, TypeError, ValueError):
        return 0
