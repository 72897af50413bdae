"""The list of the clips that scans wrote to a folder, by which the oldest are removed."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kinetrace.errors import OutputError

LEDGER_NAME = ".kinetrace-clips"
_LONGEST_WAIT = 120  # seconds, for the other scans that write to the folder


class Ledger:
    """A clip is the scans' own only while its path, size and time of change are those listed."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder, self._database = folder, database
        database.execute("CREATE TABLE IF NOT EXISTS clips (path TEXT PRIMARY KEY, size, changed)")
        self._is_stale = database.execute("PRAGMA user_version").fetchone()[0] != self._state()

    @classmethod
    @contextmanager
    def locked(cls, folder: Path) -> Iterator["Ledger"]:
        """No other scan, in this process or another, adds or removes a clip meanwhile."""
        path = folder.absolute() / LEDGER_NAME
        try:
            with closing(sqlite3.connect(path, _LONGEST_WAIT)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                yield cls(folder, database)
        except sqlite3.Error as error:
            raise OutputError(f"{path}: the list of saved clips cannot be kept: {error}") from error

    def add(self, clip: Path, limit: int | None) -> None:
        """Lists a new clip, and removes older ones until all together fit in `limit` bytes."""
        run, name = self._database.execute, clip.relative_to(self._folder).as_posix()
        run("INSERT OR REPLACE INTO clips VALUES (?, ?, ?)", (name, *self._marks(name)))
        if limit is None:
            return
        if self._is_stale:  # Clips that were moved away must not count.
            for path, *marks in run("SELECT * FROM clips").fetchall():
                if self._marks(path) != marks:
                    run("DELETE FROM clips WHERE path = ?", [path])
        [total] = run("SELECT total(size) FROM clips").fetchone()
        while total > limit:
            oldest = run("SELECT * FROM clips WHERE path != ? ORDER BY rowid LIMIT 1", [name])
            if not (row := oldest.fetchone()):
                break
            path, *marks = row
            if self._marks(path) == marks:
                (self._folder / path).unlink(missing_ok=True)
            run("DELETE FROM clips WHERE path = ?", [path])
            total -= marks[0]
        run(f"PRAGMA user_version = {self._state()}")

    def _marks(self, path: str) -> list[int]:
        try:
            status = (self._folder / path).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return [0, 0]
        return [status.st_size, status.st_mtime_ns]

    def _state(self) -> int:
        """A number that changes when a file enters or leaves a label's folder."""
        with os.scandir(self._folder) as entries:
            labels = (entry for entry in entries if entry.is_dir() and entry.name[0] != ".")
            times = sorted((label.name, label.stat().st_mtime_ns) for label in labels)
        return zlib.crc32(ascii(times).encode()) >> 1
