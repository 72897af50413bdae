"""What all feature transformers share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kinetrace.errors import DatasetError, InputError, KinetraceError
from kinetrace.extraction import (
    CacheSetting,
    ClusterSetting,
    Extractor,
    Record,
    as_batch,
    extract_records,
    job_count,
)
from kinetrace.extraction.cluster import address_of
from kinetrace.extraction.movement import with_source
from kinetrace.extraction.stored import NOTES, StoredRecord, extract_stored
from kinetrace.results import Channel
from kinetrace.storage import Arrays
from kinetrace.video import VideoLike

Videos = Iterable[VideoLike | Record]
Needs = Mapping[Extractor, Sequence[str]]
Table = tuple[list[str], NDArray[np.floating[Any]]]

RESOURCES = ("jobs", "cache", "cluster", "device")
"""The parameters that change no result."""

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Export:
    """One clip's features, as `kinetrace extract` writes them."""

    arrays: Arrays
    """The contents of its `.npz`."""
    table: Callable[[], Table]
    """Gives its CSV's columns and rows."""


class Part(NamedTuple):
    """A run of a row's values: a channel, or the half of one that is even or odd in a mirror."""

    channel: str
    names: Sequence[str]
    half: Literal["even", "odd"] | None = None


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


class VideoTransformer(TransformerMixin, Features):  # type: ignore[misc]
    """Turns a list of videos into a matrix with a row a video."""

    learns: ClassVar[bool] = False
    """Whether `fit` must come before `transform`."""

    @abstractmethod
    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]: ...

    @abstractmethod
    def _parts(self) -> list[Part]: ...

    @abstractmethod
    def _exported(self, arrays: Arrays) -> Arrays:
        """The extracted arrays in the form that users get."""

    def _table(self, arrays: Arrays) -> Table:
        return list(self.get_feature_names_out()), self._row(arrays)[np.newaxis]

    def _learn(self, records: Sequence[Record]) -> None:
        """For those that learn, as are `to_arrays` and `restore`."""

    def check_settings(self) -> None:
        self._needs()

    def fit(self, X: Videos, y: object = None) -> Self:
        """Labels are not used."""
        self.check_settings()
        if self.learns:
            if not (records := self.records(X)):
                raise DatasetError("there are no clips to learn from")
            self._learn(records)
        return self

    def fit_transform(self, X: Videos, y: object = None) -> NDArray[np.float32]:
        records = self.records(X)
        return self.fit(records).transform(records)

    def transform(self, X: Videos) -> NDArray[np.float32]:
        """Raises the error of the first video that cannot be used."""
        check_is_fitted(self)
        records = self.records(X)
        matrix = np.empty((len(records), self.feature_count()), np.float32)
        names = self._array_names()

        def fill(index: int) -> None:
            matrix[index] = self._row(records[index].load(*names))

        self._map(fill, range(len(records)))
        return matrix

    def feature_count(self) -> int:
        return sum(len(part.names) for part in self._parts())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        parts = self._parts()
        if len(parts) == 1:
            return np.array(parts[0].names, dtype=object)
        names = (filter(None, (p.channel, p.half, name)) for p in parts for name in p.names)
        return np.array([".".join(words) for words in names], dtype=object)

    def feature_channels(self) -> list[Channel]:
        """The runs of columns that a classifier may weigh separately."""
        channels, start = [], 0
        for part in self._parts():
            stop = start + len(part.names)
            channels.append(Channel(part.channel, slice(start, stop), part.half == "odd"))
            start = stop
        return channels

    def export(self, videos: Videos) -> Generator[Export | KinetraceError]:
        """Yield all that was extracted from each video, or the error that it gave."""
        everything = {extractor: extractor.outputs for extractor in self._needs()}
        for result in extract_records(everything, videos, **self._where()):
            if isinstance(result, KinetraceError):
                yield result
                continue
            arrays = self._exported(result.arrays)
            if not self.learns:
                arrays["features"] = self._row(result.arrays).astype(np.float32)
                arrays["feature_names"] = self.get_feature_names_out().astype(str)
            yield Export(arrays, partial(self._table, result.arrays))

    def _map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """For short work that the core does without the GIL."""
        workers = min(job_count(self.jobs), len(items))
        if workers <= 1:
            return [function(item) for item in items]
        with ThreadPoolExecutor(workers) as pool:
            return list(pool.map(function, items))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.learns
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


def _checked(record: Record, needs: Needs) -> Record:
    names = {name for names in needs.values() for name in names}.difference(NOTES)
    whole = isinstance(record, StoredRecord) or names <= record.arrays.keys()
    if not (whole and needs.keys() <= record.extractors):
        raise InputError("a record was extracted for another method or with other settings")
    return record
