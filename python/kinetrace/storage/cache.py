"""Features kept on disk under a key, one file an entry."""

import os
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from kinetrace.errors import OutputError
from kinetrace.files import atomic_write
from kinetrace.storage.archive import ArchiveError, Arrays, read_archive, write_archive

_SUFFIX = ".features"


def default_cache_dir() -> Path:
    """The folder in `KINETRACE_CACHE`, or else kinetrace's folder in the user's cache."""
    return Path(os.environ.get("KINETRACE_CACHE") or platformdirs.user_cache_dir("kinetrace"))


@dataclass(frozen=True)
class FeatureCache:
    """An entry that cannot be read or written costs time and nothing else, so neither raises.

    Entries appear by renaming, so any number of processes may share a folder.
    """

    folder: Path
    max_bytes: int = 10 << 30

    def __contains__(self, key: str) -> bool:
        return os.path.isfile(self._path(key))  # noqa: PTH113 (Path.is_file can raise)

    def get(self, key: str, names: Collection[str]) -> Arrays | None:
        try:
            header, arrays = read_archive(self._path(key), names)
        except (OSError, ArchiveError):
            return None
        if header != {"key": key}:
            return None
        with suppress(OSError):
            os.utime(self._path(key))
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        with suppress(OSError, OutputError):
            # Features show the outlines of people, so a new cache is private.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(self._path(key), durable=False) as file:
                # Compressing a clip's motion would take as long as finding it.
                write_archive(file, {"key": key}, arrays, compress=False)

    def remove(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def trim(self, in_use: Container[str | None] = ()) -> None:
        """Delete the entries used longest ago until those not `in_use` fit in `max_bytes`."""
        entries = []
        for path in self.folder.glob(f"{'[0-9a-f]' * 64}{_SUFFIX}"):
            if path.stem in in_use:
                continue
            with suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > self.max_bytes:
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}{_SUFFIX}"
