"""What extraction gives for a clip."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from kinetrace.errors import InputError
from kinetrace.extraction.keys import KeyMaker
from kinetrace.measures.base import Extractor
from kinetrace.storage import Arrays, FeatureCache
from kinetrace.storage.cache import Hold, ScratchCache, hold
from kinetrace.video import VideoLike
from kinetrace.video.clip import refusal

SUMMARIES = ("moves", "times", "fixed", "found", "alone", "plain")
"""Small arrays that every record keeps in memory, where its extractors give them."""


@dataclass(frozen=True, eq=False)
class Record:
    """One clip's extracted arrays. Transformers and `Recognizer` take it in place of the clip."""

    extractors: frozenset[Extractor]
    arrays: Arrays
    """Those that are in memory. `load` reads the others."""
    video: VideoLike | None = None
    """The clip, if something may still have to be measured in it."""
    entries: Mapping[Extractor, Hold] = field(default_factory=dict)
    """The key of each extractor's arrays in `caches`, if they are on disk."""
    caches: tuple[FeatureCache | ScratchCache, ...] = ()

    @property
    def key(self) -> str:
        """A digest of the video and the extractors' settings. Empty for a record in memory."""
        return "".join(entry.key for entry in self.entries.values())

    def check(self, extractor: Extractor, names: Iterable[str]) -> None:
        """Raise `InputError` unless `load` can give these arrays of this extractor."""
        whole = self.entries or set(names) <= {*self.arrays, *SUMMARIES}
        if not whole or not any(own.covers(extractor) for own in self.extractors):
            raise InputError("a record was extracted for another method or with other settings")

    def load(self, *names: str) -> Arrays:
        """At least these arrays. An entry on disk that has gone or is damaged is computed again."""
        arrays = dict(self.arrays)
        for extractor, entry in self.entries.items():
            if wanted := [name for name in names if name in extractor.outputs]:
                found = next(filter(None, (c.get(entry.key, wanted) for c in self.caches)), None)
                arrays |= found or self._again(extractor, entry.key)
        return arrays

    def on_disk(
        self,
        video: VideoLike,
        keys: Mapping[Extractor, str | None],
        cache: FeatureCache | None,
        scratch: ScratchCache,
    ) -> Self | None:
        """The same record with only its summaries in memory, or None if the disk has no room.

        Arrays that `cache` does not have already are written to `scratch`.
        """
        entries = {}
        for extractor, key in keys.items():
            own = {name: a for name, a in self.arrays.items() if name in extractor.outputs}
            if not (key and ((cache and key in cache) or scratch.put(key, own))):
                return None
            entries[extractor] = hold(key)
        summaries = {name: array for name, array in self.arrays.items() if name in SUMMARIES}
        caches = (scratch, cache) if cache else (scratch,)
        return replace(self, arrays=summaries, video=video, entries=entries, caches=caches)

    def _again(self, extractor: Extractor, key: str) -> Arrays:
        assert self.video is not None
        if KeyMaker(extractor)(self.video) != key:
            raise refusal(self.video, "was changed or removed while it was in use")
        arrays = extractor(self.video)
        # The scratch cache gets it too, as whoever dropped it from the other may do so again.
        for cache in self.caches:
            cache.put(key, arrays)
        return arrays
