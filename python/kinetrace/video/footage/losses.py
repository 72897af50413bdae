"""The record of what a source lost to damage."""

from collections.abc import Callable

_MOST = 100


class Losses:
    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._lines: list[str] = []
        self._more = 0

    def add(self, line: str) -> None:
        if len(self._lines) < _MOST:
            self._lines.append(line)
        else:
            self._more += 1
        self._notify(line)

    @property
    def lines(self) -> tuple[str, ...]:
        return (*self._lines, f"and {self._more} more") if self._more else tuple(self._lines)
