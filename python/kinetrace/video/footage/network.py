"""One connection to an RTSP or HTTP server."""

import errno
import ssl
import tempfile
import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO

import av
from av.container import InputContainer

from kinetrace.errors import VideoError
from kinetrace.video.container import DEMUXERS, open_container, set_up, video_stream
from kinetrace.video.footage.demux import Demuxer
from kinetrace.video.footage.pump import End, Pump
from kinetrace.video.footage.source import PROBING, Coded, Feed, Gap

_RTSP = {
    "format_whitelist": "rtsp",
    "protocol_whitelist": "tcp,tls",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
}
_HTTP = {"format_whitelist": DEMUXERS, "protocol_whitelist": "http,https,tcp,tls,httpproxy"}
_BYTES = _HTTP | {"format_whitelist": "data", "raw_packet_size": "65536"}
_COPY = {"format_whitelist": "mov", "protocol_whitelist": "none"}
# What some cameras give as the length of an endless stream.
_NO_LENGTHS = (None, 0, 2**31 - 1, 2**32 - 1, 2**63 - 1)
_CAUSES: dict[type[av.FFmpegError], str] = {
    av.HTTPUnauthorizedError: "the user name or password is missing or wrong (401 Unauthorized)",
    av.HTTPForbiddenError: "access is refused (403 Forbidden)",
    av.HTTPNotFoundError: "the server has no such stream (404 Not Found)",
    av.EOFError: "the server closed the connection without sending video",
}


@dataclass(frozen=True)
class Header:
    live: bool
    duration: float | None


@dataclass(frozen=True)
class Closed:
    cause: str | None
    """None after a clean end. It never holds the URL."""


class _Failure(Exception):
    """Its text is the cause alone."""


class Connection:
    """Gives a Header, then video, then Closed, which also comes when video is overdue."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout
        # Connecting and then studying the stream's first second may each take their time.
        self._patience = 2 * timeout + 2
        self._waited = 0.0
        self._answered = False
        self._pump = Pump(self._read)

    @property
    def is_open(self) -> bool:
        """It may be so after `close`, for as long as the server keeps FFmpeg waiting."""
        return self._pump.thread.is_alive()

    def get(self) -> Header | Coded | Gap | Closed | None:
        began = time.monotonic()
        item = self._pump.get()
        self._waited += time.monotonic() - began
        if isinstance(item, End):
            return Closed(self._cause(item.error) if item.error else None)
        if isinstance(item, Header | Coded):
            self._patience, self._waited, self._answered = self._timeout, 0.0, True
        return Closed(self._silence()) if self._waited > self._patience else item

    def close(self) -> None:
        self._pump.close()

    def _read(self) -> Generator[Header | Coded | Gap | None, None, None]:
        protocol = _RTSP if self._url.startswith("rtsp") else _HTTP
        with closing(self._open(self._url, protocol)) as container:
            if (yield from self._demux(container)):
                return
        # An MP4 with its index at the end, from a server that cannot go back to the start.
        with tempfile.TemporaryFile() as copy:
            with closing(self._open(self._url, _BYTES, "data")) as container:
                for part in container.demux():
                    copy.write(bytes(part))
                    self._waited = 0.0
                    yield None
            copy.seek(0)
            with closing(self._open(copy, _COPY)) as container:
                if not (yield from self._demux(container)):
                    raise _Failure("no frame can be read")

    def _demux(
        self, container: InputContainer
    ) -> Generator[Header | Coded | Gap | None, None, bool]:
        """Returns False, having given nothing, if an MP4's first frame is out of reach."""
        try:
            stream = video_stream("", container)
        except VideoError as error:
            raise _Failure(str(error).removeprefix(": ")) from None
        set_up(stream.codec_context)
        header, feed = self._header(container, stream), Feed(container, stream)
        feed.clock.may_reset |= header.live
        sized = not header.live and container.size not in _NO_LENGTHS
        demuxer = Demuxer(container, stream, feed)
        items = demuxer.read()
        if not header.live and "mp4" in demuxer.format:
            first = None
            with suppress(av.FFmpegError):
                first = next(filter(None, items), None)
            if not isinstance(first, Coded):
                return False
            items = chain([first], items)
        yield header
        try:
            yield from items
        except av.FFmpegError as error:
            # FFmpeg also reports as an error the close that ends a reply of no stated length.
            if sized or error.errno != errno.EIO:
                raise
        if not header.live and demuxer.ended_early():
            raise _Failure("it ends sooner than its header says")
        return True

    def _open(
        self, source: str | IO[bytes], allowed: dict[str, str], demuxer: str | None = None
    ) -> InputContainer:
        # Not PyAV's time-out: it calls into Python while waiting, which can crash an exit. This
        # one is a little longer than ours, so that half a frame does not follow a stall.
        wait = str(round((self._timeout + 0.3) * 1e6))
        options = PROBING | allowed | {"timeout": wait, "rw_timeout": wait, "tls_verify": "1"}
        # PyAV brings a GnuTLS of its own, which need not know where this system keeps authorities.
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
        return open_container(source, options, demuxer)

    def _header(self, container: InputContainer, stream: av.VideoStream) -> Header:
        if self._url.startswith("rtsp"):
            return Header(True, None)
        if container.size in _NO_LENGTHS and not _is_plain_mp4(container, stream):
            return Header(True, None)
        return Header(False, container.duration / av.time_base if container.duration else None)

    def _cause(self, error: Exception) -> str:
        """In words of our own or FFmpeg's fixed ones, as its exceptions quote the URL."""
        if isinstance(error, _Failure):
            return str(error)
        if not isinstance(error, av.FFmpegError):
            return f"reading failed ({type(error).__name__})"
        if error.errno == errno.ETIMEDOUT:
            return self._silence()
        if error.errno == errno.EINVAL or isinstance(error, av.InvalidDataError):
            if ".m3u" in self._url.lower():
                return "playlists (HLS) are not read; use the RTSP or HTTP stream itself"
            if not self._answered and self._url.startswith("rtsp"):
                return "the server does not answer as an RTSP camera"
            return "the server's answer is not video"
        if error.errno == errno.EIO:
            if self._answered:
                return "the connection broke off"
            secure = ", or its certificate is not trusted" * self._url.startswith(
                ("https", "rtsps")
            )
            return f"the host is unknown or broke off the connection{secure}"
        return _CAUSES.get(type(error)) or str(error.strerror)

    def _silence(self) -> str:
        return f"no video for {self._timeout:g} s"


def _is_plain_mp4(container: InputContainer, stream: av.VideoStream) -> bool:
    """Whether the header lists all frames. That of a fragmented file lists its first at most."""
    brands = container.metadata.get("compatible_brands", "")
    fragmented = any(brand in brands for brand in ("iso5", "iso6", "dash", "cmfc", "msdh"))
    return "mp4" in container.format.name and stream.frames > 0 and not fragmented
