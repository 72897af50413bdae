"""Opening a URL, which turns out to be a live stream or a file to download."""

from collections.abc import Iterator

from kinetrace.errors import VideoError, redact
from kinetrace.video.footage.live import LiveSource
from kinetrace.video.footage.network import Closed, Connection, Header
from kinetrace.video.footage.source import Item, Source
from kinetrace.video.footage.url import normalized


def open_url(typed: str, timeout: float) -> Source:
    name, url = redact(typed.strip()), normalized(typed)
    connection = Connection(url, timeout)
    try:
        while not isinstance(answer := connection.get(), Header):
            if isinstance(answer, Closed):
                raise VideoError(f"{name}: {answer.cause}")
    except BaseException:
        connection.close()
        raise
    if answer.live:
        return LiveSource(name, connection, lambda: Connection(url, timeout))
    return _Download(name, connection, answer.duration)


class _Download(Source):
    """It is read no faster than its frames are taken."""

    def __init__(self, name: str, connection: Connection, duration: float | None) -> None:
        self.name, self.duration, self._connection = name, duration, connection
        self._cause: str | None = None

    def __iter__(self) -> Iterator[Item]:
        while not isinstance(item := self._connection.get(), Closed):
            if not isinstance(item, Header):
                yield item
        self._cause = item.cause

    def fault(self) -> str | None:
        return self._cause and f"truncated: the download was cut short ({self._cause})"

    def close(self) -> None:
        self._connection.close()
