"""Cameras and web servers on 127.0.0.1 that follow a script.

    with StreamServer(Reply(data[:half], then="stall"), Reply(data)) as server:
        scan(server.url)

Each accepted request gets the next reply, and the last reply is given from then on.
"""

import base64
import hashlib
import re
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

import av


@dataclass
class Reply:
    body: bytes | list = b""
    """Bytes, or a list of parts that are sent `pause` seconds apart."""
    then: str = "close"
    """Or "stall" (stay silent), "reset", or "chatter" (send only filler)."""
    pause: float = 0
    status: int = 200
    content_type: str = "video/mp2t"
    length: int | None = None
    """The Content-Length, which makes it a download and not a live stream."""
    ranges: bool = False
    headers: str = ""
    method: str = "DESCRIBE"
    """The RTSP request that is answered with `status`."""
    codec: str = "H264"
    description: str = ""
    """More lines for the RTSP description, which otherwise has no parameter sets and no length."""


def download(data, **settings):
    return Reply(data, length=len(data), content_type="application/octet-stream", **settings)


def multipart(jpegs, **settings):
    """A reply of MJPEG, as a webcam gives it."""
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    parts = [head % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs]
    return Reply(parts, content_type="multipart/x-mixed-replace;boundary=frame", **settings)


def packets(path):
    """The bytes of each video packet of a file."""
    with av.open(f"file:{path}") as container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


def key_offsets(path):
    """Where each key frame of an MPEG-TS file starts."""
    with av.open(f"file:{path}") as container:
        return [packet.pos for packet in container.demux(video=0) if packet.is_keyframe]


def ts_from(data, offset):
    """An MPEG-TS from `offset` on, after the tables that a server sends first."""
    return data[: 3 * 188] + data[offset:]


class StreamServer:
    """HTTP. `login` is (user, password), and `tls` an SSLContext.

    The login is by Basic authentication, unless `digests` names the algorithms to offer.
    """

    scheme = "http"
    filler = b"G\x1f\xff\x10" + bytes(184)

    def __init__(self, *replies, login=None, tls=None, digests=()):
        self.replies, self.login, self._tls, self._digests = replies, login, tls, digests
        self.port = self.served = self.bad_logins = 0
        offers = [f'Digest realm="camera", nonce="n", algorithm={name}' for name in digests]
        self._challenge = "".join(
            f"WWW-Authenticate: {offer}\r\n" for offer in offers or ['Basic realm="camera"']
        )
        self.requests, self._serving = [], threading.Condition()
        self.start()

    @property
    def url(self):
        """With the login, if there is one."""
        login = ":".join(quote(part, "") for part in self.login) + "@" if self.login else ""
        return f"{self.scheme}{'s' * bool(self._tls)}://{login}127.0.0.1:{self.port}/camera"

    def start(self):
        """After `stop`, it listens on the same port again."""
        self._stopped = threading.Event()
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.settimeout(0.02)
        self.port = listener.getsockname()[1]
        self._thread = threading.Thread(target=self._listen, args=(listener,), daemon=True)
        self._thread.start()

    def stop(self):
        """Closes all connections and refuses new ones."""
        self._stopped.set()
        self._thread.join()

    def wait_until_served(self, count):
        with self._serving:
            assert self._serving.wait_for(lambda: self.served >= count, 60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _listen(self, listener):
        with listener:
            while not self._stopped.is_set():
                with suppress(TimeoutError):
                    work = (listener.accept()[0], self._stopped)
                    threading.Thread(target=self._serve, args=work, daemon=True).start()

    def _serve(self, client, stopped):
        with suppress(OSError), client:
            client.settimeout(30)
            with self._tls.wrap_socket(client, server_side=True) if self._tls else client as peer:
                if reply := self._answer(peer):
                    self._play(peer, reply, stopped)

    def _request(self, client):
        text = b""
        while not text.endswith(b"\r\n\r\n"):
            if not (byte := client.recv(1)):
                raise ConnectionResetError
            text += byte
        self.requests.append(text.decode())
        return text.decode()

    def _admits(self, request):
        if not self.login or "Authorization:" not in request:
            return not self.login
        admitted = any(proof in request for proof in self._proofs(request))
        self.bad_logins += not admitted
        return admitted

    def _proofs(self, request):
        if not self._digests:
            yield f"Basic {base64.b64encode(':'.join(self.login).encode()).decode()}\r\n"
        for name in self._digests:

            def digest(*parts, name=name):
                return hashlib.new(name.replace("-", ""), ":".join(parts).encode()).hexdigest()

            secret = digest(self.login[0], "camera", self.login[1])
            yield f'response="{digest(secret, "n", digest(*request.split()[:2]))}"'

    def _next_reply(self):
        with self._serving:
            self.served += 1
            self._serving.notify_all()
            return self.replies[min(self.served, len(self.replies)) - 1]

    def _answer(self, client):
        request = self._request(client)
        if not self._admits(request):
            client.sendall(f"HTTP/1.0 401 Unauthorized\r\n{self._challenge}\r\n".encode())
            return None
        reply = self._next_reply()
        status, head = reply.status, f"Content-Type: {reply.content_type}\r\n{reply.headers}"
        if reply.ranges:
            start, size = int(re.search(r"Range: bytes=(\d+)", request)[1]), reply.length
            status, reply = 206, download(reply.body[start:])
            head += f"Content-Range: bytes {start}-{size - 1}/{size}\r\n"
        if reply.length is not None:
            head += f"Content-Length: {reply.length}\r\n"
        client.sendall(f"HTTP/1.0 {status} Reply\r\n{head}\r\n".encode())
        return reply

    def _play(self, client, reply, stopped):
        for part in [reply.body] if isinstance(reply.body, bytes) else reply.body:
            client.sendall(part)
            if stopped.wait(reply.pause):
                return
        if reply.then == "reset":
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif reply.then == "stall":
            stopped.wait()
        while reply.then == "chatter" and not stopped.wait(0.02):
            client.sendall(self.filler)


_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nt=0 0\r\n"
    "m=video 0 RTP/AVP 96\r\na=rtpmap:96 {}/90000\r\na=control:track\r\n"
)


def sprops(frame, *names):
    """A description's line with these of an HEVC key frame's "vps", "sps" and "pps"."""
    units = {unit[0] >> 1: base64.b64encode(unit).decode() for unit in _units(frame)}
    sets = {"vps": units[32], "sps": units[33], "pps": units[34]}
    return f"a=fmtp:96 {'; '.join(f'sprop-{name}={sets[name]}' for name in names)}\r\n"


def _units(frame):
    return [unit.rstrip(b"\0") for unit in frame.split(b"\0\0\1")[1:]]


def rtp(frames, fps=25, first_stamp=1000, **settings):
    """A reply for RtspServer, of small Annex B H.264 or HEVC frames in display order."""
    parts, sequence = [], 0
    for number, frame in enumerate(frames):
        units = _units(frame)
        parts.append(b"")
        for count, unit in enumerate(units, 1):
            sequence += 1
            kind, stamp = 96 | 128 * (count == len(units)), first_stamp + number * 90000 // fps
            head = struct.pack(">cBHBBHII", b"$", 0, 12 + len(unit), 128, kind, sequence, stamp, 1)
            parts[-1] += head + unit
    return Reply(parts, **settings)


class RtspServer(StreamServer):
    """RTSP with the video interleaved in the TCP connection."""

    scheme = "rtsp"
    # An RTCP receiver report.
    filler = b"$\x01\x00\x08\x80\xc9\x00\x01\x00\x00\x00\x01"

    def _answer(self, client):
        reply = None
        while True:
            request = self._request(client)
            method, status, head, body = request.split()[0], 200, "Session: 1\r\n", ""
            if not self._admits(request):
                status, head = 401, self._challenge
            elif method == "DESCRIBE":
                reply, head = self._next_reply(), "Content-Type: application/sdp\r\n"
                body = _SDP.format(reply.codec) + reply.description
            elif method == "SETUP":
                head += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            if reply and method == reply.method and status == 200:
                status = reply.status
            number = re.search(r"CSeq: (\d+)", request)[1]
            head += f"CSeq: {number}\r\nContent-Length: {len(body)}\r\n"
            client.sendall(f"RTSP/1.0 {status} Reply\r\n{head}\r\n{body}".encode())
            if method == "PLAY" and status == 200:
                return reply
