"""What all features share: their settings, and getting each video's record."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from kinetrace.errors import InputError, KinetraceError
from kinetrace.extraction import CacheSetting, ClusterSetting, Extractor, Record, as_batch
from kinetrace.extraction.cluster import address_of
from kinetrace.extraction.movement import with_source
from kinetrace.extraction.stored import NOTES, StoredRecord, extract_stored
from kinetrace.storage import Arrays
from kinetrace.video import VideoLike

Videos = Iterable[VideoLike | Record]
Needs = Mapping[Extractor, Sequence[str]]

RESOURCES = ("jobs", "cache", "cluster", "device")
"""The parameters that change no result."""


class ClusterEstimator(BaseEstimator):  # type: ignore[misc]
    """A Dask client cannot be copied, so a clone shares it and a pickle holds its address."""

    cluster: ClusterSetting = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "cluster": address_of(self.cluster)}

    def __sklearn_clone__(self) -> Any:
        return BaseEstimator.__sklearn_clone__(copy.copy(self)).set_params(cluster=self.cluster)


class Features(ClusterEstimator, ABC):
    """The first half of a method: what is taken from each video.

    Subclasses take their settings as parameters, and three more that change no result: `jobs`, the
    number of cores (None: all), `cache` (True: the user's cache; False; or a folder), and `cluster`
    (a Dask scheduler's address, a `Client`, or None).
    """

    classifiers: ClassVar[tuple[str, ...]]
    """The classifiers that suit these features. The first is the default."""
    version: ClassVar[int]
    """Goes up whenever the same video and settings would give another row."""
    reads_from_disk: ClassVar[bool] = False
    """Whether even a small batch's records leave their arrays on disk."""
    rate_allowance: ClassVar[float] = 0.0
    """The familiarity that a known action loses each time its frame rate is halved or doubled. It
    is 0 for features that lose the action too, as "unknown" is then the right answer."""
    jobs: int | None
    cache: CacheSetting

    @abstractmethod
    def check_settings(self) -> None:
        """Raise `InputError` for a bad setting, without touching a video."""

    @abstractmethod
    def _needs(self) -> Needs:
        """The extractors, and which of their arrays the features are made from."""

    @abstractmethod
    def feature_count(self) -> int: ...

    def extractors(self) -> list[Extractor]:
        """Those that a `Record` for these features must come from."""
        return list(self._needs())

    def extract(self, videos: Videos) -> Generator[Record | KinetraceError]:
        """Yield each video's record, or the error that it gave."""
        self.check_settings()
        batch, needs = as_batch(videos), self._needs()
        unread = [video for video in batch if not isinstance(video, Record)]
        # Nothing is set up for a batch of records alone, as a scan gives several times a second.
        results = extract_stored(needs, unread, on_disk=self.reads_from_disk, **self._where())
        with closing(results):
            for video in batch:
                if isinstance(video, Record):
                    yield _checked(video, needs)
                else:
                    result = next(results)
                    yield with_source(result, video) if isinstance(result, Record) else result

    def seconds(self, record: Record) -> float | None:
        """How long the clip lasts, or None if these features keep no times."""
        times = record.arrays.get("times", ())
        return float(np.ptp(times) * len(times) / (len(times) - 1)) if len(times) > 1 else None

    def records(self, videos: Videos) -> list[Record]:
        """Each video's record. Raises the error of the first video that cannot be used."""
        records = []
        with closing(self.extract(videos)) as results:
            for result in results:
                if isinstance(result, KinetraceError):
                    raise result
                records.append(result)
        return records

    def to_arrays(self) -> Arrays:
        """What `fit` learned."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Take up what `to_arrays` gave, or raise `ModelError` if it is not sound."""

    def setting_names(self) -> list[str]:
        return [name for name in self.get_params() if name not in RESOURCES]

    def settings(self) -> dict[str, Any]:
        """The parameters that affect the features, as plain values."""
        return self._plain(*self.setting_names())

    def _array_names(self) -> list[str]:
        return [name for names in self._needs().values() for name in names]

    def _where(self) -> dict[str, Any]:
        return {"jobs": self.jobs, "cache": self.cache, "cluster": self.cluster}

    def _plain(self, *names: str) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in names}
        return {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}


def _checked(record: Record, needs: Needs) -> Record:
    names = {name for names in needs.values() for name in names}.difference(NOTES)
    whole = isinstance(record, StoredRecord) or names <= record.arrays.keys()
    if not (whole and needs.keys() <= record.extractors):
        raise InputError("a record was extracted for another method or with other settings")
    return record
