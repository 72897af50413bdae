"""The vectors that FFmpeg exports as it decodes MPEG-1, MPEG-2 and MPEG-4 part 2."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.sidedata.sidedata import Type as SideDataType
from av.video.frame import PictureType

from kinetrace.video.decoding import Decoder, Picture, PixelDecoder
from kinetrace.video.grid import BLOCK, block_count
from kinetrace.video.packets import MOST_REORDERED, Feed, Gap, Packet, padded_packet

CODECS = ("mpeg4", "mpeg2video", "mpeg1video")
# The vectors do not depend on the pixels, so the decoder is spared what work it can be.
_OPTIONS = {"flags2": "+export_mvs", "skip_idct": "all"}
_QUARTERS = np.array([[-1], [1]], np.int32)

Fields = dict[str, Any]
"""What a file stores about one frame, by the names of `_core.ParsedFrame`."""


class ExportingDecoder(Decoder[Fields]):
    """In these codecs, a vector refers to the nearest I or P frame in its direction."""

    def __init__(self, name: str, feed: Feed) -> None:
        self._codec, self._pixels = feed.codec, PixelDecoder(name, feed, 1, _OPTIONS)
        self.reset()

    def reset(self) -> None:
        self._pixels.reset()
        self._hidden: set[int | None] = set()
        # B frames wait here for the frame that ends their run.
        self._run: list[Picture[av.VideoFrame]] = []
        # Frames since the latest reference, which is 0 before the first.
        self._behind = 0

    def decode(self, packet: "Packet | None") -> list[Picture[Fields] | Gap]:
        if packet is not None and packet.is_discard:
            # A frame that an edit list hides still counts in the distances of others.
            self._hidden.add(packet.pts)
            packet = shown_copy(packet, bytes(packet))
        ready: list[Picture[Fields] | Gap] = []
        for decoded in self._pixels.decode(packet):
            self.geometry = self._pixels.geometry
            if isinstance(decoded, Gap):
                ready.append(decoded)
                continue
            self._run.append(decoded)
            if not _is_b(decoded) or len(self._run) > MOST_REORDERED:
                ready += self._end_run()
        if packet is None:
            ready += self._end_run()
        return ready

    def _end_run(self) -> Iterator[Picture[Fields]]:
        run, self._run = self._run, []
        for place, picture in enumerate(run, 1):
            ahead = 0 if _is_b(run[-1]) else len(run) - place
            if picture.order not in self._hidden:
                # For an MPEG-4 B frame, FFmpeg exports zeros.
                usable = not (picture.damage or (_is_b(picture) and self._codec == "mpeg4"))
                distances = (self._behind, -ahead) if usable else (0, 0)
                yield picture.holding(self._fields(picture.content, distances))
            self._behind = self._behind + bool(self._behind) if _is_b(picture) else 1

    def _fields(self, frame: av.VideoFrame, distances: tuple[int, int]) -> Fields:
        """`distances` are to the earlier and the later reference, or 0 where there is none."""
        assert self.geometry
        rows, columns = block_count(frame.height), block_count(frame.width)
        # With room for the macroblocks that overhang the frame. A vector is a complex number here.
        pitch = columns + 1
        sums = np.zeros((rows + 3) * pitch, np.complex64)
        counts = np.zeros(len(sums), np.float32)
        # `frame.side_data` would tie the frame into a cycle, and keep it until a collection.
        exported = SideDataContainer(frame).get(SideDataType.MOTION_VECTORS)  # type: ignore[call-arg]
        for later, distance in enumerate(distances):
            if not (distance and exported):
                continue
            parts = exported.to_ndarray()
            chosen = (parts["source"] > 0) == later
            x, y, width, height, dx, dy = (
                parts[name][chosen].astype(np.int32)
                for name in ("dst_x", "dst_y", "w", "h", "motion_x", "motion_y")
            )
            # A part has one or two blocks a side. A block that is named twice is added to once.
            across = (x + _QUARTERS * width // 4) // BLOCK
            down = (y + _QUARTERS * height // 4) // BLOCK
            blocks = (down[:, np.newaxis] * pitch + across).clip(0, len(sums) - 1)
            sums[blocks] -= (dx + 1j * dy) / (distance * int(parts["motion_scale"][0]))
            counts[blocks] += 1
        vectors = (sums / np.maximum(counts, 1)).view(np.float32).reshape(-1, pitch, 2)
        return {
            "vectors": vectors[:rows, :columns].copy(),
            "valid": counts.reshape(-1, pitch)[:rows, :columns] > 0,
            "height": frame.height,
            "width": frame.width,
            "turn": self.geometry.orientation,
        }


def _is_b(picture: Picture[av.VideoFrame]) -> bool:
    return picture.content.pict_type == PictureType.B


def shown_copy(packet: Packet, data: bytes) -> Packet:
    """A packet like this one that holds `data`, and that no edit list has marked to be hidden."""
    copy = padded_packet(data)
    copy.pts, copy.dts, copy.is_keyframe = packet.pts, packet.dts, packet.is_keyframe
    for side_data in packet.iter_sidedata():
        copy.set_sidedata(side_data)
    return copy
