"""Paths as people type them in a table."""

import os
from collections import defaultdict
from pathlib import Path

from kinetrace.datasets.text import loose, some, unescape


class Finder:
    """Finds the file that was meant by a path typed on a system that is lax about spelling."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, typed: str) -> Path:
        """A path that leads nowhere comes back as typed, to be reported with the bad videos."""
        for name in (typed, unescape(typed)):
            if os.path.lexists(self._base / name):
                return self._base / name
        written = Path(typed.replace("\\", "/"))
        path = self._base
        for part in written.parts:
            names = [part] if os.path.lexists(path / part) else self._listing(path)[loose(part)]
            if not names:
                return self._base / written
            if len(names) > 1:
                raise ValueError(f"'{part}' may be any of {some(names)}")
            path /= names[0]
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for entry in sorted(folder.glob("*")):
                self._listings[folder][loose(entry.name)].append(entry.name)
        return self._listings[folder]
