"""Bytes that are added at one end and given up at the other, in files that have no name."""

import os
import tempfile
from bisect import bisect_right
from typing import IO

from kinetrace.errors import OutputError

_SMALLEST_PIECE = 8 << 20


class Tape:
    """What was added in one call is read back by its position, in whole or in part."""

    def __init__(self) -> None:
        self.end = 0
        self._starts: list[int] = []
        self._files: list[IO[bytes]] = []

    @property
    def start(self) -> int:
        return self._starts[0] if self._starts else self.end

    def add(self, data: bytes) -> None:
        # Pieces grow with what is kept, so that few files are ever open.
        most = max(_SMALLEST_PIECE, (self.end - self.start) // 4)
        try:
            if not self._files or self.end - self._starts[-1] > most:
                self._files.append(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
                self._starts.append(self.end)
            rest = memoryview(data)
            while rest:
                rest = rest[self._files[-1].write(rest) :]
        except OSError as error:
            raise OutputError(f"cannot keep video in a temporary file: {error.strerror}") from error
        self.end += len(data)

    def read(self, position: int, size: int) -> bytes:
        piece = bisect_right(self._starts, position) - 1
        return os.pread(self._files[piece].fileno(), size, position - self._starts[piece])

    def forget(self, before: int) -> None:
        while len(self._starts) > 1 and self._starts[1] <= before:
            del self._starts[0]
            self._files.pop(0).close()

    def close(self) -> None:
        self._starts.clear()
        while self._files:
            self._files.pop().close()
