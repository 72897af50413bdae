"""Writing a file whole or not at all, and leaving nothing behind.

A process locks its unfinished files and scratch folders. However it dies, the lock goes with it,
and that is how a later run tells what it may remove.
"""

import fcntl
import os
import re
import secrets
import shutil
import stat
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from kinetrace.errors import OutputError, is_misplaced_url, redact

_LEFTOVER = re.compile(r"\.?kinetrace-[0-9a-f]{16}\.(partial|scratch)")


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """Give a binary file that replaces `path` only if the block ends without an error.

    Missing folders are made. `durable=False` skips waiting for the disk, for files that can be made
    again after a power cut.
    """
    with output_errors(path):
        target = _destination(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        tidy_once(target.parent)
        partial, lock = _claim(target.parent, ".kinetrace-{}.partial", _create_file)
        try:
            with os.fdopen(os.dup(lock), "wb") as file:
                with suppress(FileNotFoundError):
                    partial.chmod(target.stat().st_mode)
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
            os.close(lock)


class ScratchFolder:
    """A private folder that goes with this object, or after a kill when the next one is made.

    It is hidden in `parent`, or else lies in the system's temporary folder.
    """

    def __init__(self, parent: Path | None = None) -> None:
        name = ".kinetrace-{}.scratch" if parent else "kinetrace-{}.scratch"
        parent = parent or Path(tempfile.gettempdir())
        remove_leftovers(parent)
        self.path, lock = _claim(parent, name, _create_folder)
        self._remove = weakref.finalize(self, _release, self.path, lock, os.getpid())

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self._remove()


def remove_leftovers(folder: Path) -> None:
    """Remove the unfinished files and scratch folders that killed runs left in `folder`."""
    with suppress(OSError):
        for name in filter(_LEFTOVER.fullmatch, os.listdir(folder)):  # noqa: PTH208 (it is slow)
            with suppress(OSError):
                _remove_if_unlocked(folder / name)


@lru_cache(maxsize=1024)
def tidy_once(folder: Path) -> None:
    """`remove_leftovers`, without listing a folder again for each file that is written to it."""
    remove_leftovers(folder)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise `OutputError` now if `atomic_write(path)` would, without leaving anything behind."""
    with output_errors(path):
        folder = next(parent for parent in _destination(path).parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()


def _destination(path: str | os.PathLike[str]) -> Path:
    if is_misplaced_url(path):
        raise OutputError(f"{redact(os.fspath(path))}: cannot be written: it is a URL")
    target = Path(os.path.realpath(path))
    try:
        mode = target.stat().st_mode  # once, as another run may remove the file meanwhile
    except FileNotFoundError:
        return target
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
        raise OutputError(f"{os.fspath(path)}: cannot be written: it is {kind}")
    return target


@contextmanager
def output_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"{os.fspath(path)}: cannot be written: {cause}") from error


def _claim(folder: Path, pattern: str, create: Callable[[Path], int]) -> tuple[Path, int]:
    """A new file or folder, and the descriptor that locks it."""
    while True:
        path = folder / pattern.format(secrets.token_hex(8))
        lock = create(path)
        with suppress(OSError):  # Where there are no locks, nothing is taken for a leftover.
            fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():  # Another run may have come upon it before it was locked.
            return path, lock
        os.close(lock)


def _create_file(path: Path) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)


def _create_folder(path: Path) -> int:
    while True:
        path.mkdir(mode=0o700)
        with suppress(FileNotFoundError):  # as in `_claim`
            return os.open(path, os.O_RDONLY)


def _release(folder: Path, lock: int, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        shutil.rmtree(folder, ignore_errors=True)
    os.close(lock)


def _remove_if_unlocked(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        if path.suffix == ".scratch":
            shutil.rmtree(path)
        else:
            path.unlink()
    finally:
        os.close(descriptor)
