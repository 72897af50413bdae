"""Records that stay on disk until they are needed, so that a dataset need not fit in memory."""

import math
import tempfile
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from kinetrace.errors import KinetraceError, OutputError
from kinetrace.extraction.batch import CacheSetting, as_batch, extract_records, open_cache
from kinetrace.extraction.cluster import ClusterSetting
from kinetrace.extraction.keys import KeyMaker
from kinetrace.extraction.record import Record
from kinetrace.files import ScratchFolder
from kinetrace.measures.base import Extractor
from kinetrace.storage import Arrays, FeatureCache
from kinetrace.storage.cache import Hold, hold
from kinetrace.video import VideoLike
from kinetrace.video.clip import frames_of, refusal

MAX_HELD_BYTES = 256 << 20
"""Of a batch's records, no more than this stays in memory."""

NOTES = ("moves", "times")
"""Small arrays that every record keeps at hand, where its extractors give them."""


class _Shelf:
    """The cache, backed by a private folder that lasts as long as the records that use it."""

    def __init__(self, cache: CacheSetting) -> None:
        self._cache = open_cache(cache)
        self._private: FeatureCache | None = None
        self._scratch: ScratchFolder | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process reads the private folder, and leaves removing it to this."""
        return vars(self) | {"_scratch": None}

    def get(self, key: str, names: Sequence[str]) -> Arrays | None:
        places = filter(None, (self._private, self._cache))
        return next(filter(None, (place.get(key, names) for place in places)), None)

    def keep(self, key: str, arrays: Arrays) -> bool:
        """Whether they are now on disk."""
        return bool(self._cache and key in self._cache) or self._keep_privately(key, arrays)

    def replace(self, key: str, arrays: Arrays) -> None:
        """For an entry that was lost. Whoever dropped it from the cache may do so again."""
        if self._cache:
            self._cache.put(key, arrays)
        self._keep_privately(key, arrays)

    def _keep_privately(self, key: str, arrays: Arrays) -> bool:
        with suppress(OSError):
            if not self._private:
                self._scratch = ScratchFolder()
                self._private = FeatureCache(self._scratch.path, math.inf)
            return self._private.put(key, arrays)
        return False


@dataclass(frozen=True, eq=False)
class StoredRecord(Record):
    """A record whose `arrays` hold only the notes: `load` reads the rest."""

    video: VideoLike
    holds: Mapping[Extractor, Hold]
    shelf: _Shelf

    @property
    def key(self) -> str:
        """A digest of the video's content and the extractors' settings."""
        return "".join(held.key for held in self.holds.values())

    def load(self, *names: str) -> Arrays:
        """An entry that has gone or is damaged is computed again."""
        arrays: Arrays = {}
        for extractor, held in self.holds.items():
            if wanted := [name for name in names if name in extractor.outputs]:
                arrays |= self.shelf.get(held.key, wanted) or self._again(extractor, held.key)
        return arrays

    def _again(self, extractor: Extractor, key: str) -> Arrays:
        if KeyMaker(extractor)(self.video) != key:
            raise refusal(self.video, "was changed or removed while it was in use")
        arrays = extractor(self.video)
        self.shelf.replace(key, arrays)
        return arrays


def extract_stored(
    needs: Mapping[Extractor, Sequence[str]],
    videos: Iterable[VideoLike],
    *,
    jobs: int | None,
    cache: CacheSetting,
    cluster: ClusterSetting = None,
    on_disk: bool = False,
) -> Generator[Record | KinetraceError]:
    """Yield each clip's record, or the error that it gave, in order.

    Those past `MAX_HELD_BYTES` are `StoredRecord`s. With `on_disk` all are, if the disk has room.
    """
    batch: list[Any] = as_batch(videos)
    shelf, room = _Shelf(cache), MAX_HELD_BYTES
    keys = {extractor: KeyMaker(extractor) for extractor in needs}
    kept = {
        extractor: [name for name in extractor.outputs if name in (*names, *NOTES)]
        for extractor, names in needs.items()
    }

    def shelved(record: Record, video: VideoLike) -> StoredRecord | None:
        holds = {}
        for extractor, names in kept.items():
            key = keys[extractor](video)
            if not (key and shelf.keep(key, {name: record.arrays[name] for name in names})):
                return None
            holds[extractor] = hold(key)
        notes = {name: array for name, array in record.arrays.items() if name in NOTES}
        return StoredRecord(record.extractors, notes, video, holds, shelf)

    results = extract_records(kept, batch, jobs=jobs, cache=cache, cluster=cluster, keys=keys)
    with closing(results):
        for result, video in zip(results, batch, strict=True):
            # A stored record keeps its video, and frames weigh more than their features.
            if isinstance(result, KinetraceError) or (frames_of(video) is not None and not on_disk):
                yield result
                continue
            size = sum(array.nbytes for array in result.arrays.values())
            if (on_disk or size > room) and (stored := shelved(result, video)):
                yield stored
            elif size <= room:
                room -= size
                yield result
            else:
                raise OutputError(
                    "the clips' features fit neither in the cache nor in "
                    f"{tempfile.tempdir or 'a temporary folder'}; free some disk space, "
                    "or set TMPDIR to a folder that has room"
                )
