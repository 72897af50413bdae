"""What every kind of footage offers."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import Self

from kinetrace.errors import InputError
from kinetrace.video.footage.frame import Frame


class Footage(ABC):
    """One pass over a source's frames. None among them marks a break in continuity."""

    name: str
    """Safe to print: it holds no password."""
    live = False
    duration: float | None = None
    """Seconds, if the source states them."""
    dropped = 0
    """Frames of a live source that were left out because they were not taken in time."""
    reconnects = 0

    def __init__(self, name: str, keep: bool) -> None:
        self.name = name
        self._keep = keep
        self._stopped = self._closed = False
        self._frames = self._read()

    @abstractmethod
    def _read(self) -> Generator[Frame | None, None, None]: ...

    @abstractmethod
    def _read_again(self, start: float, end: float) -> Iterator[Frame]: ...

    @abstractmethod
    def forget(self, before: float) -> None:
        """Frees what only an excerpt from before this time would need."""

    @property
    def losses(self) -> tuple[str, ...]:
        """A line for each damaged stretch that was skipped, and for an early end."""
        return ()

    def __iter__(self) -> Iterator[Frame | None]:
        return self._frames

    def excerpt(self, start: float, end: float) -> Iterator[Frame]:
        """The frames that have passed with `start <= time < end`, again."""
        if not self._keep:
            raise InputError(f"{self.name}: an excerpt needs footage opened with keep=True")
        if self._closed:
            raise InputError(f"{self.name}: an excerpt cannot be taken from closed footage")
        return self._read_again(start, end)

    def stop(self) -> None:
        """Ends the iteration. It may be called from a signal handler or another thread."""
        # A plain flag, as a handler that took a lock could interrupt the lock's holder.
        self._stopped = True

    def close(self) -> None:
        self._stopped = self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Footage {self.name}>"
