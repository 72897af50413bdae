"""A port on loopback that leads to a camera, for what FFmpeg cannot check or does not report.

FFmpeg cannot trust a certificate that has expired or names no host. It also gives one error for
most RTSP statuses, and the same for a wrong password as for a digest that it lacks.
"""

import re
import selectors
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from kinetrace.video.footage.url import Address
from kinetrace.video.packets import POLL

_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
# More than a TLS record, so that no bytes wait in the TLS layer unseen by the selector.
_CHUNK = 1 << 16


class Tunnel(socketserver.ThreadingTCPServer):
    """FFmpeg opens `url` in plain text. The tunnel adds TLS, and keeps the first replies."""

    daemon_threads = True

    def __init__(self, address: Address, timeout: float, *, login: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._address, self._timeout = address, timeout
        self._parts = parts = urlsplit(address.url)
        user, at, self.host = parts.netloc.rpartition("@")
        local = f"{(user + at) * login}127.0.0.1:{self.server_address[1]}"
        self.url = parts._replace(scheme=parts.scheme[:4], netloc=local).geturl()
        self.failure: str | None = None
        """Why the server could not be reached."""
        self._replies = b""
        threading.Thread(target=self.serve_forever, args=(POLL,), daemon=True).start()

    def refusal(self) -> tuple[int, bytes]:
        """The status and text of the first error, or else of the last reply. A 401 only asks."""
        parts = re.split(rb"(?:RTSP|HTTP)/1\.\d (\d{3})", self._replies)
        replies = [(0, b""), *zip(map(int, parts[1::2]), parts[2::2], strict=True)]
        return next((reply for reply in replies if reply[0] > 401), replies[-1])

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            if server := self._connect():
                with server, suppress(OSError):
                    self._copy(request, server)
        except (OSError, ValueError) as error:
            self.failure = getattr(error, "strerror", None) or "the server cannot be reached"

    def _connect(self) -> socket.socket | None:
        host, trusted = self._parts.hostname, self._address.certificate
        port = self._parts.port or _PORTS[self._parts.scheme]
        plain = socket.create_connection((host, port), self._timeout)
        if not self._address.is_secure:
            return plain
        context = ssl.create_default_context()
        if trusted:
            # The handshake still proves that the server has the key of the certificate it shows.
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        with plain:
            server = context.wrap_socket(plain, server_hostname=host)
        if trusted and server.getpeercert(binary_form=True) != trusted:
            self.failure = "the server's certificate is not the one that was given"
            server.close()
            return None
        return server

    def _copy(self, client: socket.socket, server: socket.socket) -> None:
        # TLS has messages of its own, after which there is nothing to read.
        server.settimeout(POLL)
        with selectors.DefaultSelector() as selector:
            selector.register(client, selectors.EVENT_READ, (client, server))
            selector.register(server, selectors.EVENT_READ, (server, client))
            while True:
                for key, _ in selector.select():
                    source, sink = key.data
                    try:
                        data = source.recv(_CHUNK)
                    except TimeoutError:
                        continue
                    if not data:
                        return
                    if source is server and len(self._replies) < _CHUNK:
                        self._replies += data
                    sink.sendall(data)
