"""What an extractor is, and what it makes of a clip."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from kinetrace.storage import Arrays
from kinetrace.video import VideoLike


@dataclass(frozen=True)
class Extractor(ABC):
    """Turns one video into named arrays. Its fields are all the settings that affect them."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Goes up whenever the same video and settings would give other arrays."""
    outputs: ClassVar[tuple[str, ...]]

    in_workers: ClassVar[bool] = True
    """False for one that uses all the cores itself, or is too slow to load in each worker."""

    def prepare(self) -> None:  # noqa: B027
        """Called before a batch that has work to do. Raises what would fail every clip."""

    @abstractmethod
    def __call__(self, video: VideoLike) -> Arrays: ...


@dataclass(frozen=True, eq=False)
class Record:
    """One clip's extracted arrays. Transformers and `Recognizer` take it in place of the clip."""

    extractors: frozenset[Extractor]
    arrays: Arrays

    def load(self, *names: str) -> Arrays:
        """At least these arrays. A record may have left them on disk."""
        return self.arrays
