"""An HEVC file's packets, put through the core's parser."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

import av

from kinetrace import _core
from kinetrace.errors import InputError, VideoError
from kinetrace.video.ending import Ending
from kinetrace.video.packets import padded_packet
from kinetrace.video.reader import Opened, Packet
from kinetrace.video.stored.blocks import UPRIGHT, regrid_for
from kinetrace.video.stored.reader import StoredFrame, StoredReader

if TYPE_CHECKING:
    from kinetrace._core import ParsedFrame

_START_CODE = b"\0\0\1"
# In an hvcC record: the byte that holds the size of a length, and the one that counts the arrays.
_LENGTH_SIZE_AT, _ARRAYS_AT = 21, 22


class ParsedReader(StoredReader["ParsedFrame"]):
    # The latest that the container has announced. It does not announce them again after a seek.
    _extradata: bytes | None = None

    def _open(self) -> Opened:
        self._extradata = None
        return super()._open()

    def _ending(self) -> Ending:
        """None is watched, as every frame is parsed here."""
        return Ending("")

    def _read(self, packets: Iterator[Packet]) -> Iterator[StoredFrame["ParsedFrame"]]:
        try:
            yield from self._parse(self._measured(packets))
        except InputError as error:
            raise VideoError(f"{self.clip.path}: {error}") from error

    def _measured(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """PyAV tells a video's rotation only on a decoded frame, so one picture is decoded."""
        if hasattr(self, "geometry"):
            return packets
        decoder = self.stream.codec_context
        decoder.options |= {"err_detect": "0", "skip_loop_filter": "all"}
        for packet in packets:
            frames = []
            with suppress(av.FFmpegError):
                # A copy, which an edit list has not marked to be discarded.
                frames += decoder.decode(padded_packet(bytes(packet)))
            with suppress(av.FFmpegError):
                frames += decoder.decode(None)
            if frames:
                self._measure(frames[0])
                return chain([packet], packets)
            decoder.flush_buffers()
            self._meet_unreadable()
        raise self._damaged()

    def _parse(self, packets: Iterator[Packet]) -> Iterator[StoredFrame["ParsedFrame"]]:
        parser = _core.HevcParser(self.geometry.orientation)
        headers, length_size = _parameter_sets(
            self._extradata or self.stream.codec_context.extradata or b""
        )
        parser.push(headers, 0, -1)
        # Of each packet whose picture is yet to come: its pts, and whether it is a key and shown.
        waiting: dict[int, tuple[int | None, bool, bool]] = {}
        # A format that has only decoding times gives them to the frames in turn.
        decoding_times: deque[int | None] = deque()
        for number, packet in enumerate(chain(packets, [None])):
            frames = []
            if packet is None:
                frames += parser.flush()
            else:
                if extradata := _new_extradata(packet):
                    self._extradata = extradata
                    headers, length_size = _parameter_sets(extradata)
                    frames += parser.push(headers, 0, -1)
                waiting[number] = packet.pts, packet.is_keyframe, not packet.is_discard
                decoding_times.append(packet.dts)
                frames += parser.push(bytes(packet), length_size, number)
            if lost := parser.lost:
                self._faults |= dict.fromkeys(lost)
            for frame in frames:
                pts, key, shown = waiting.pop(frame["tag"], (None, False, True))
                dts = decoding_times.popleft() if decoding_times else None
                if shown:
                    yield StoredFrame(
                        self._fitted(frame), pts, dts, key, frame["damage"], frame["tag"]
                    )

    def _fitted(self, frame: "ParsedFrame") -> "ParsedFrame":
        if regrid := regrid_for((frame["height"], frame["width"]), UPRIGHT, self.geometry.size):
            frame["vectors"] = regrid.vectors(frame["vectors"])
            for name in ("valid", "depth", "intra", "skip"):
                frame[name] = regrid(frame[name])
        return frame


def _new_extradata(packet: Packet) -> bytes | None:
    for side_data in packet.iter_sidedata():
        if side_data.data_type == "new_extradata":
            return bytes(side_data)
    return None


def _parameter_sets(extradata: bytes) -> tuple[bytes, int]:
    """The units in a stream's header as Annex B, and the size of the lengths in its packets."""
    if len(extradata) <= _ARRAYS_AT or extradata.startswith((_START_CODE, b"\0" + _START_CODE)):
        return extradata, 0
    units, at = [], _ARRAYS_AT + 1
    for _ in range(extradata[_ARRAYS_AT]):
        count, at = int.from_bytes(extradata[at + 1 : at + 3]), at + 3
        while count and at < len(extradata):
            end = at + 2 + int.from_bytes(extradata[at : at + 2])
            units.append(_START_CODE + extradata[at + 2 : end])
            count, at = count - 1, end
    return b"".join(units), extradata[_LENGTH_SIZE_AT] % 4 + 1
