"""Packets that do not come straight from a demuxer."""

from typing import cast

import av

from kinetrace.video.reader import Packet


def padded_packet(data: bytes) -> Packet:
    """A copy with the padding that decoders read into, which `av.Packet(data)` lacks."""
    packet = cast("Packet", av.Packet(len(data)))
    packet.update(data)
    return packet
