"""Decoding a stream that was joined from several, as a recorder's or a broadcast's may be."""

import re

import av

from kinetrace.video.container import set_up
from kinetrace.video.reader import Packet

_SEQUENCE_HEADER = re.compile(rb"\0\0\x01[\x27\x47\x67](.+?)(?:\0\0[\0\x01]|\0*\Z)", re.DOTALL)
_IDR_SLICE = re.compile(rb"\0\0\x01[\x25\x45\x65]")
_START_CODES = (b"\0\0\1", b"\0\0\0\1")
_HEADER_REACH = 4096


class RestartingDecoder:
    """Takes a new decoder for each new H.264 sequence header in an Annex B stream.

    Where a header leaves the colour range or matrix at its default, FFmpeg keeps those of the
    header before it.
    """

    def __init__(self, context: av.VideoCodecContext) -> None:
        self._context, self._threads = context, context.thread_count
        extradata = context.extradata or b""
        self._watching = context.name == "h264" and extradata.startswith(_START_CODES)
        self._header = _sequence_header(extradata) if self._watching else None
        self._idle = True

    def decode(self, packet: "Packet | None") -> list[av.VideoFrame]:
        held = self._restart(packet) if self._watching and packet and packet.is_keyframe else []
        self._idle = False
        return held + self._context.decode(packet)

    def flush_buffers(self) -> None:
        self._context.flush_buffers()
        self._idle = True

    def _restart(self, packet: Packet) -> list[av.VideoFrame]:
        """The frames that the old decoder still held, if this packet needs a new one."""
        opening = bytes(memoryview(packet)[:_HEADER_REACH])
        header = _sequence_header(opening)
        if header in (None, self._header) or not (self._idle or _IDR_SLICE.search(opening)):
            return []
        old, self._header = self._context, header
        self._context = av.CodecContext.create("h264", "r")
        self._context.extradata = old.extradata
        self._context.reorder_depth = old.reorder_depth
        set_up(self._context, self._threads)
        return [] if self._idle else old.decode(None)


def _sequence_header(data: bytes) -> bytes | None:
    found = _SEQUENCE_HEADER.search(data)
    return found[1] if found else None
