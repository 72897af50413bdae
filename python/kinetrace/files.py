"""Writing a file whole or not at all."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kinetrace.errors import OutputError


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """Give a binary file that replaces `path` only if the block ends without an error.

    Missing folders are made. `durable=False` skips waiting for the disk, for files that can be made
    again after a power cut.
    """
    with _output_errors(path):
        target = _destination(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".kinetrace-{secrets.token_hex(8)}.partial")
        try:
            with partial.open("xb") as file:
                with suppress(FileNotFoundError):
                    partial.chmod(target.stat().st_mode)
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise `OutputError` now if `atomic_write(path)` would, without leaving anything behind."""
    with _output_errors(path):
        folder = next(parent for parent in _destination(path).parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()


def _destination(path: str | os.PathLike[str]) -> Path:
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "not a regular file"
        raise OutputError(f"{os.fspath(path)}: cannot be written: it is {kind}")
    return target


@contextmanager
def _output_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"{os.fspath(path)}: cannot be written: {cause}") from error
