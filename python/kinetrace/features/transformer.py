"""Features that give a row of numbers for each video."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kinetrace.errors import DatasetError, KinetraceError
from kinetrace.extraction import Record, extract_records, job_count
from kinetrace.features.base import Features, Videos
from kinetrace.results import Channel
from kinetrace.storage import Arrays

Table = tuple[list[str], NDArray[np.floating[Any]]]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Export:
    """One clip's features, as `kinetrace extract` writes them."""

    arrays: Arrays
    """The arrays of its `.npz`."""
    settings: dict[str, Any]
    """Those that the features were extracted with."""
    table: Callable[[], Table]
    """Gives its CSV's columns and rows."""


class Part(NamedTuple):
    """A run of a row's values: a channel, or the half of one that is even or odd in a mirror."""

    channel: str
    names: Sequence[str]
    half: Literal["even", "odd"] | None = None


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
        settings = self.settings()
        for result in extract_records(everything, videos, **self._where()):
            if isinstance(result, KinetraceError):
                yield result
                continue
            arrays = self._exported(result.arrays)
            if not self.learns:
                arrays["features"] = self._row(result.arrays).astype(np.float32)
                arrays["feature_names"] = self.get_feature_names_out().astype(str)
            yield Export(arrays, settings, partial(self._table, result.arrays))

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
