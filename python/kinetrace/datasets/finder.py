"""Paths as people type them in a table, and as other programs write them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePath
from urllib.parse import unquote

from kinetrace.datasets.folders import is_video_name
from kinetrace.text import loose, some, unescape

_SEARCH_DEPTH = 4  # as in videos/train/CLASS/NAME.mp4
# Also a URL whose // was folded by Path, or that has a password and no scheme.
_URL = re.compile(r"\w\w:/|^[^\s/\\:]{2,}:.*@", re.IGNORECASE)


def may_be_url(text: str) -> bool:
    return bool(_URL.search(text))


class Finder:
    """Finds the file that was meant by a path. Its methods raise `ValueError` if several fit."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._found_for: dict[Path, str] = {}

    def find(self, typed: str) -> Path:
        """A path that leads nowhere comes back as typed, to be reported with the bad videos.

        It may have been typed on a system that is lax about spelling.
        """
        for name in (typed, unescape(typed)):
            if os.path.lexists(self._base / name):
                return self._base / name
        if re.match("file:(?!//[^/]*@)", typed):
            typed = "/" + unquote(typed.removeprefix("file:")).lstrip("/")
        elif may_be_url(typed):
            raise ValueError("the path is a URL; save the video as a file, and list that")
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

    def search(self, typed: str) -> Path:
        """As `find`, for a path that starts at another folder or was written on another machine."""
        path = self.find(typed)
        if os.path.lexists(path):
            return path
        written = PurePath(typed.replace("\\", "/"))
        found = [
            p for p in self._below.get(loose(path.stem), []) if loose(p.name) == loose(path.name)
        ]
        if not written.is_absolute() and ":" not in written.parts[0]:
            ending = loose(f"/{written}")
            found = [each for each in found if loose(f"/{each}").endswith(ending)]
        if not found:
            return path
        best = _best(typed, found, written.parts)
        if loose(other := self._found_for.setdefault(best, typed)) != loose(typed):
            raise ValueError(f"{best} may be '{other}' or '{typed}'; correct the paths")
        return best

    def video_named(self, stem: str, folders: Sequence[str] = ()) -> Path | None:
        """The video with this name and any extension. Of several, the one in most of `folders`."""
        found = [path for path in self._below.get(loose(stem), []) if is_video_name(path.name)]
        return _best(stem, found, folders) if found else None

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for entry in sorted(folder.glob("*")):
                self._listings[folder][loose(entry.name)].append(entry.name)
        return self._listings[folder]

    @cached_property
    def _below(self) -> dict[str, list[Path]]:
        """The videos and folders near the table, by their names less the extension."""
        root = self._base.absolute()
        root = root.parent if root.name.lower().startswith("annotation") else self._base
        found = defaultdict(list)
        for folder, folders, files in os.walk(root, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in (*folders, *filter(is_video_name, files)):
                path = Path(folder, name)
                found[loose(path.stem)].append(path)
            if len(Path(folder).parts) - len(root.parts) >= _SEARCH_DEPTH:
                folders.clear()
        return found


def _best(name: str, paths: list[Path], folders: Sequence[str]) -> Path:
    if len(paths) == 1:
        return paths[0]
    wanted = {loose(folder.replace("_", " ")) for folder in folders}
    distinct = {path.resolve(): path for path in sorted(paths, reverse=True)}.values()
    fits = {p: len(wanted & {loose(part.replace("_", " ")) for part in p.parts}) for p in distinct}
    best = sorted(path for path, fit in fits.items() if fit == max(fits.values()))
    if len(best) > 1:
        raise ValueError(f"'{name}' may be any of {some(best)}")
    return best[0]
