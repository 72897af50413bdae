"""The vectors that FFmpeg's H.264 and MPEG decoders export."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import av
import numpy as np
from av.codec.context import Flags
from av.sidedata.sidedata import SideDataContainer
from av.sidedata.sidedata import Type as SideDataType
from av.video.frame import PictureType
from numpy.typing import NDArray

from kinetrace.video.packets import padded_packet
from kinetrace.video.reader import Packet
from kinetrace.video.stored.blocks import regrid_for
from kinetrace.video.stored.reader import StoredFrame, StoredReader, codec_name
from kinetrace.video.stored.references import BlockMotion, CodedPicture, resolve_references

EXPORTING_CODECS = ("h264", "mpeg4", "mpeg2video", "mpeg1video")

# The vectors do not depend on the pixels, so the decoder is spared what work it can be.
_OPTIONS = {"flags2": "+export_mvs", "skip_loop_filter": "all", "skip_idct": "all"}
_NO_PARTS = np.zeros((0, 7), np.float32)
# The first bytes of H.264 slices, and a start code with one of them.
_SLICE_HEADERS = bytes(importance << 5 | kind for importance in range(4) for kind in (1, 2, 5))
_SLICE_START = re.compile(b"\0\0\1([" + re.escape(_SLICE_HEADERS) + b"])")


class _Origin(NamedTuple):
    """What a frame's packet knows."""

    order: int
    is_reference: bool
    shown: bool


class ExportedReader(StoredReader[BlockMotion]):
    def _read(self, packets: Iterator[Packet]) -> Iterator[StoredFrame[BlockMotion]]:
        several = codec_name(self.stream) == "h264"
        for picture, motion in resolve_references(self._decode(packets), several):
            if not picture.shown:
                continue
            if regrid := regrid_for(picture.size, self.geometry.orientation, self.geometry.size):
                motion["vectors"] = regrid.vectors(motion["vectors"])
                motion["valid"] = regrid(motion["valid"])
            damage = "the decoder found errors" if picture.is_corrupt else None
            yield StoredFrame(
                motion, picture.pts, picture.dts, picture.key_frame, damage, picture.order
            )

    def _decode(self, packets: Iterator[Packet]) -> Iterator[CodedPicture]:
        decoder, codec = self.stream.codec_context, codec_name(self.stream)
        if not decoder.is_open:
            decoder.options |= _OPTIONS
            decoder.flags |= Flags.copy_opaque
        header = decoder.extradata or b""
        length_size = header[4] % 4 + 1 if len(header) > 4 and header[0] == 1 else 0
        for order, packet in enumerate(chain(packets, [None])):
            if packet is not None:
                is_reference = codec == "h264" and _is_reference(memoryview(packet), length_size)
                origin = _Origin(order, is_reference, not packet.is_discard)
                # A frame that an edit list hides still counts in the distances of others.
                packet = packet if origin.shown else _undiscarded(packet)
                packet.opaque = origin
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                self._meet_unreadable()
                continue
            for frame in frames:
                self._measure(frame)
                yield _coded_picture(frame, codec, order)


def _coded_picture(frame: av.VideoFrame, codec: str, latest: int) -> CodedPicture:
    origin = frame.opaque if isinstance(frame.opaque, _Origin) else _Origin(latest, False, True)
    is_b = frame.pict_type == PictureType.B
    return CodedPicture(
        # For an MPEG-4 B frame, FFmpeg exports zeros.
        parts=_NO_PARTS if (is_b and codec == "mpeg4") or frame.is_corrupt else _parts(frame),
        size=(frame.height, frame.width),
        is_b=is_b,
        is_reference=origin.is_reference if codec == "h264" else not is_b,
        order=origin.order,
        shown=origin.shown,
        pts=frame.pts,
        dts=frame.dts,
        key_frame=frame.key_frame,
        is_corrupt=frame.is_corrupt,
    )


def _parts(frame: av.VideoFrame) -> NDArray[np.float32]:
    # `frame.side_data` would tie the frame into a cycle, and keep its pixels until a collection.
    exported = SideDataContainer(frame).get(SideDataType.MOTION_VECTORS)  # type: ignore[call-arg]
    if not exported:
        return _NO_PARTS
    table = exported.to_ndarray()
    parts = np.empty((len(table), 7), np.float32)
    for column, name in enumerate(("source", "dst_x", "dst_y", "w", "h", "motion_x", "motion_y")):
        parts[:, column] = table[name]
    parts[:, 5:] /= table["motion_scale"][0]
    return parts


def _is_reference(data: memoryview, length_size: int) -> bool:
    """Whether other frames may refer to the one in this H.264 packet."""
    if not length_size:
        start = _SLICE_START.search(data)
        return start is not None and start[1][0] >> 5 > 0
    at = length_size
    while at < len(data) and data[at] not in _SLICE_HEADERS:
        at += int.from_bytes(data[at - length_size : at]) + length_size
    return at < len(data) and data[at] >> 5 > 0


def _undiscarded(packet: Packet) -> Packet:
    copy = padded_packet(bytes(packet))
    copy.pts, copy.dts = packet.pts, packet.dts
    for side_data in packet.iter_sidedata():
        copy.set_sidedata(side_data)
    return copy
