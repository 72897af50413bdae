"""Making a second decoder like a stream's own, when the stream may be gone."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import av
from av.packet import PacketSideData

from kinetrace.video.container import set_up
from kinetrace.video.reader import Packet
from kinetrace.video.restarts import RestartingDecoder

_SETTINGS = (
    *("extradata", "width", "height", "pix_fmt", "codec_tag", "bits_per_coded_sample"),
    *("color_range", "colorspace", "color_primaries", "color_trc", "reorder_depth"),
)


@dataclass(frozen=True, eq=False)
class Recipe:
    codec: str
    settings: dict[str, Any]
    update: PacketSideData | None = None
    """What came beside a packet and holds for all later ones."""

    @classmethod
    def of(cls, decoder: av.VideoCodecContext) -> Self:
        settings = {}
        for name in _SETTINGS:
            # A tag need not be text.
            with suppress(UnicodeDecodeError):
                settings[name] = getattr(decoder, name)
        return cls(decoder.name, settings)

    def after(self, packet: Packet) -> Self:
        for kind in ("new_extradata", "palette"):
            if packet.has_sidedata(kind):
                return replace(self, update=packet.get_sidedata(kind))
        return self

    def decoder(self) -> RestartingDecoder:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(self.codec, "r"))
        for name, value in self.settings.items():
            if value:
                setattr(decoder, name, value)
        set_up(decoder)
        return RestartingDecoder(decoder)
