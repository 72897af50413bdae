"""What all feature transformers share."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from kinetrace.errors import KinetraceError
from kinetrace.extraction import CacheSetting, Extractor, Record, extract_records
from kinetrace.storage import Arrays
from kinetrace.video import VideoLike

Videos = Iterable[VideoLike | Record]


@dataclass(frozen=True, eq=False)
class Export:
    """One clip's features, as `kinetrace extract` writes them."""

    arrays: Arrays
    """The contents of its `.npz`."""
    columns: list[str]
    rows: NDArray[np.floating[Any]]
    """Its CSV: a row a frame where the features are per frame, and otherwise one row."""


class VideoTransformer(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Turns a list of videos into a matrix with a row a video.

    Subclasses take their settings as parameters, and two more that change no result: `jobs`, the
    number of processes (None: all cores), and `cache` (True: the user's cache; False; or a folder).
    """

    classifiers: ClassVar[tuple[str, ...]]
    """The classifiers that suit these features. The first is the default."""
    version: ClassVar[int]
    """Goes up whenever the same video and settings would give another row."""
    _needs: ClassVar[tuple[str, ...]]
    jobs: int | None
    cache: CacheSetting

    @abstractmethod
    def _extractor(self) -> Extractor: ...

    @abstractmethod
    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]: ...

    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def _exported(self, arrays: Arrays) -> Arrays:
        """The extracted arrays in the form that users get."""

    def _table(self, arrays: Arrays) -> tuple[list[str], NDArray[np.floating[Any]]]:
        return self._names(), self._row(arrays)[np.newaxis]

    def fit(self, X: Videos, y: object = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, X: Videos) -> NDArray[np.float32]:
        """Raises the error of the first video that cannot be used."""
        records = self.records(X)
        matrix = np.empty((len(records), len(self._names())), np.float32)
        for row, record in zip(matrix, records, strict=True):
            row[:] = self._row(record.arrays)
        return matrix

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(self._names(), dtype=object)

    def extract(self, videos: Videos) -> Generator[Record | KinetraceError]:
        """Yield each video's record, or the error that it gave."""
        return self._extract(videos, self._needs)

    def records(self, videos: Videos) -> list[Record]:
        """Each video's record. Raises the error of the first video that cannot be used."""
        records = []
        with closing(self.extract(videos)) as results:
            for result in results:
                if isinstance(result, KinetraceError):
                    raise result
                records.append(result)
        return records

    def export(self, videos: Videos) -> Generator[Export | KinetraceError]:
        """Yield all that was extracted from each video, or the error that it gave."""
        names = np.array(self._names())
        for result in self._extract(videos, self._extractor().outputs):
            if isinstance(result, KinetraceError):
                yield result
            else:
                row = self._row(result.arrays).astype(np.float32)
                arrays = {**self._exported(result.arrays), "features": row, "feature_names": names}
                yield Export(arrays, *self._table(result.arrays))

    def settings(self) -> dict[str, Any]:
        """The parameters that affect the features, as plain values."""
        return {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if name not in ("jobs", "cache")
        }

    def check_settings(self) -> None:
        """Raise `InputError` for a bad setting, without touching a video."""
        self._extractor()

    def _extract(self, videos: Videos, names: Sequence[str]) -> Generator[Record | KinetraceError]:
        return extract_records(self._extractor(), videos, names, jobs=self.jobs, cache=self.cache)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags
