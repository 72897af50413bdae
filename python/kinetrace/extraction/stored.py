"""Records that stay on disk until they are needed, so that a dataset need not fit in memory."""

import shutil
import tempfile
import weakref
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kinetrace.errors import InputError, KinetraceError
from kinetrace.extraction.batch import CacheSetting, as_batch, extract_records, open_cache
from kinetrace.extraction.extractor import Extractor, Record
from kinetrace.extraction.keys import KeyMaker
from kinetrace.storage import Arrays, FeatureCache
from kinetrace.video import VideoLike
from kinetrace.video.clip import refusal


class _Shelf:
    """The cache, backed by a private folder that lasts as long as the records that use it."""

    def __init__(self, cache: CacheSetting) -> None:
        self.main = open_cache(cache) or self.private

    @cached_property
    def private(self) -> FeatureCache:
        folder = tempfile.mkdtemp(prefix="kinetrace-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return FeatureCache(Path(folder))

    def get(self, key: str, names: Sequence[str]) -> Arrays | None:
        return self.main.get(key, names) or self.private.get(key, names)

    def put(self, key: str, arrays: Arrays) -> None:
        self.main.put(key, arrays)
        if key not in self.main:
            self.private.put(key, arrays)


@dataclass(frozen=True, eq=False)
class StoredRecord(Record):
    """A record whose `arrays` are empty: `load` reads them."""

    video: VideoLike
    key: str
    """A digest of the video's content and the extractor's settings."""
    shelf: _Shelf

    def load(self, *names: str) -> Arrays:
        """An entry that has gone or is damaged is computed again."""
        if arrays := self.shelf.get(self.key, names):
            return arrays
        [extractor] = self.extractors
        if KeyMaker(extractor)(self.video) != self.key:
            raise refusal(self.video, "was changed or removed while it was in use")
        arrays = extractor(self.video)
        self.shelf.put(self.key, arrays)
        return arrays


class HeldRecord(Record):
    """A record in memory that passes for a stored one: a window of a scan."""

    key = ""

    def load(self, *names: str) -> Arrays:
        return self.arrays


def extract_stored(
    extractor: Extractor,
    videos: Iterable[VideoLike | Record],
    *,
    jobs: int | None,
    cache: CacheSetting,
) -> Generator[Record | KinetraceError]:
    """Yield each clip's `StoredRecord`, or the error that it gave, in order."""
    batch, shelf, key_of = as_batch(videos), _Shelf(cache), KeyMaker(extractor)
    results = extract_records({extractor: ()}, batch, jobs=jobs, cache=shelf.main.folder)
    with closing(results):
        for result, video in zip(results, batch, strict=True):
            if isinstance(result, KinetraceError):
                yield result
            elif isinstance(video, StoredRecord | HeldRecord):
                yield video
            elif isinstance(video, Record):
                raise InputError("a record was extracted for another method or with other settings")
            elif key := key_of(video):
                yield StoredRecord(result.extractors, {}, video, key, shelf)
            else:
                yield refusal(video, "is not a regular file, and a network reads it many times")
