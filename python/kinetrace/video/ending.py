"""Finding half a frame at the end of a raw stream, where FFmpeg takes it for a whole one."""

import av

from kinetrace import _core
from kinetrace.errors import InputError

_JPEG_END = b"\xff\xd9"
_HEVC_SEQUENCE_HEADER = b"\0\0\1\x42\x01"
_MOST_HELD = 16 << 20


class Ending:
    """Is shown each packet. Of HEVC it keeps those since the last headers, to parse them."""

    def __init__(self, format_name: str) -> None:
        self._is_hevc = format_name == "hevc"
        self._is_jpeg = format_name in ("mjpeg", "jpeg_pipe")
        self._held: list[bytes] = []
        self._size = 0

    def add(self, packet: "av.Packet[av.VideoStream]") -> None:
        if self._is_jpeg:
            self._held = [bytes(packet)]
        elif self._is_hevc:
            data = bytes(packet)
            if packet.is_keyframe and _HEVC_SEQUENCE_HEADER in data:
                self._held, self._size = [], 0
            self._size += len(data)
            if self._size <= _MOST_HELD:
                self._held.append(data)

    def is_cut(self) -> bool:
        if not self._held or self._size > _MOST_HELD:
            return False
        return _JPEG_END not in self._held[-1] if self._is_jpeg else self._only_last_is_damaged()

    def _only_last_is_damaged(self) -> bool:
        """Damage further up is the decoder's to find, or is a feature that the parser lacks."""
        parser, damaged = _core.HevcParser(), set()
        try:
            for number, data in enumerate(self._held):
                damaged |= {
                    frame["tag"] for frame in parser.push(data, 0, number) if frame["damage"]
                }
            damaged |= {frame["tag"] for frame in parser.flush() if frame["damage"]}
        except InputError:
            return False
        return damaged == {len(self._held) - 1}
