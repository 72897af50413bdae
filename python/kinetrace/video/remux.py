"""Copying compressed packets into an MP4 file, without decoding them.

Decoding starts at a key frame, which may lie well before the first frame that is wanted. The
packets before that frame get negative times, and so the file's edit list hides them.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import av
from av.container import OutputContainer
from av.video.reformatter import ColorRange

from kinetrace.video import nal
from kinetrace.video.clip import DEFAULT_FPS, Size
from kinetrace.video.packets import MOST_REORDERED, Feed, padded_packet
from kinetrace.video.pixels import Geometry
from kinetrace.video.write import TICKS, open_mp4

_CODECS = ("h264", "hevc", "av1", "vp9", "mjpeg", "mpeg4", "mpeg2video")
_COLORS = ("pix_fmt", "color_range", "colorspace", "color_primaries", "color_trc")
# A minute or so. With more, the file is mostly hidden, and a player is slow to start it.
_MOST_HIDDEN = 1500
# Parameter sets are looked for in this many bytes at the start of a packet.
_PACKET_HEAD = 4096
# Seconds between the end and the frames after it, so that an end in milliseconds leaves them out.
_END_MARGIN = 0.002


class Sample(NamedTuple):
    """A packet that is still on disk."""

    read: Callable[[int], bytes]
    """Gives this many of its bytes."""
    size: int
    is_key: bool
    time: float | None
    """None if it has given no frame."""

    def head(self) -> bytes:
        return self.read(min(self.size, _PACKET_HEAD))


@dataclass(frozen=True)
class Packets:
    """The packets, in decoding order, that give the frames at `times`, which are before `end`."""

    samples: Sequence[Sample]
    times: list[float]
    end: float
    feed: Feed
    header: bytes
    stored_size: Size

    def write(self, file: BinaryIO, geometry: Geometry) -> bool:
        """Returns False, with nothing written, if MP4 cannot hold them as they are."""
        if self.feed.codec not in _CODECS or not (stamps := self._stamps()):
            return False
        rising, step = sorted(stamps), self._step()
        delay = max(place - rank for rank, place in enumerate(_ranking(stamps)))
        decoding = [rising[0] - step * n for n in range(delay, 0, -1)] + rising
        # Without this flag, a range that only the source's container stated would be lost.
        flags = "+write_colr" if self.feed.context.color_range == ColorRange.JPEG else "0"
        with open_mp4(file, "the clip", movflags=flags) as output:
            stream = self._add_stream(output, geometry)
            for sample, pts, dts in zip(self.samples, stamps, decoding, strict=False):
                packet = padded_packet(sample.read(sample.size))
                packet.stream, packet.time_base = stream, Fraction(1, TICKS)
                packet.pts, packet.dts, packet.duration = pts, dts, step
                packet.is_keyframe = sample.is_key
                output.mux(packet)
        return True

    def _step(self) -> int:
        seconds, steps = self.times[-1] - self.times[0], len(self.times) - 1
        return max(round(TICKS * (seconds / steps if steps else 1 / DEFAULT_FPS)), 1)

    def _stamps(self) -> list[int] | None:
        """Each sample's time in ticks. None if they are not a key frame and one frame each."""
        first, count = self.times[0], len(self.samples)
        places = {sample.time: place for place, sample in enumerate(self.samples)}
        if not (self.samples[0].is_key and places.keys() >= set(self.times)):
            return None
        stamps = {places[time]: round((time - first) * TICKS) for time in self.times}
        # The frames that an open GOP shows before its key frame are stored right after it.
        leading = sorted(stamps)[:2][-1]
        before: list[tuple[float, int]] = []
        after: list[tuple[float, int]] = []
        for place, (_, _, _, time) in enumerate(self.samples):
            if place in stamps:
                continue
            if time is not None:
                (before if time < first else after).append((time, place))
            elif place < min(stamps) or (place < leading and self.samples[min(stamps)].is_key):
                before.append((-float("inf"), place))
            elif place >= count - MOST_REORDERED:  # The decoder still holds its frame.
                after.append((float("inf"), place))
            else:
                return None
        if len(before) > _MOST_HIDDEN:
            return None
        step, end = self._step(), round((self.end + _END_MARGIN - first) * TICKS)
        after.sort(key=lambda timed: (timed[0], -timed[1]))
        stamps |= {place: n * step for n, (_, place) in enumerate(sorted(before), -len(before))}
        stamps |= {place: end + n * step for n, (_, place) in enumerate(after)}
        return [stamps[place] for place in range(count)]

    def _add_stream(self, output: OutputContainer, geometry: Geometry) -> av.VideoStream:
        codec = self.feed.codec
        # Only a stream that is made from a template takes a header and opens no encoder. The
        # source's own stream may have been closed by now.
        with av.open(io.BytesIO(), "w", "mp4") as other:
            template = other.add_stream(codec, time_base=Fraction(1, TICKS))
            stream = output.add_stream_from_template(template, opaque=True)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.height, context.width = self.stored_size
        context.sample_aspect_ratio = Fraction(self.feed.pixel_aspect).limit_denominator(10_000)
        for name in _COLORS:
            if value := getattr(self.feed.context, name):
                setattr(context, name, value)
        header = self.header
        if codec in ("h264", "hevc"):
            header = nal.header_at(codec, header, self.samples[0].head())
        context.extradata = header or None
        if codec == "hevc":
            # Apple's players take only hvc1, in which no packet may bring other parameter sets.
            size, known = nal.length_size(codec, header), set(nal.header_units(codec, header))
            sets = (nal.parameter_sets(codec, s.head(), size) for s in self.samples)
            context.codec_tag = "hvc1" if all(map(known.issuperset, sets)) else "hev1"
        transposed, flips_x, flips_y = geometry.orientation
        across, down = (-1 << 16 if flips else 1 << 16 for flips in (flips_x, flips_y))
        a, b, c, d = (0, down, across, 0) if transposed else (across, 0, 0, down)
        stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        return stream


def _ranking(values: Sequence[int]) -> list[int]:
    """The places of the values, from that of the least on."""
    return sorted(range(len(values)), key=values.__getitem__)
