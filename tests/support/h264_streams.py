"""H.264 streams: from x264, and written here with the random references that x264 never uses."""

from dataclasses import dataclass, field
from fractions import Fraction
from random import Random

import av
import numpy as np

from support.hevc import busy
from support.hevc_bits import escaped, packed, u, ue

# Pixel formats and options that between them use every coding tool that x264 has.
TOOL_SETS = (
    ("yuv420p", "cabac=0:bframes=0:8x8dct=0:weightp=0:ref=4:partitions=all:slices=2"),
    ("yuv420p", "partitions=all:ref=6:bframes=4:b-adapt=0:direct=temporal:cqm=jvt:qp=14"),
    ("yuv420p", "cabac=0:bframes=3:b-adapt=0:b-pyramid=strict:weightp=2:qp=4:sar=5/7"),
    ("yuv420p", "interlaced=1:partitions=all:bframes=2:b-adapt=0:direct=temporal"),
    ("yuv420p", "interlaced=1:bff=1:cabac=0:bframes=2:b-adapt=0:slice-max-mbs=6"),
    ("yuv420p", "keyint=4:open-gop=1:bframes=2:b-adapt=0:aud=1:fake-interlaced=1"),
    ("yuv420p", "intra-refresh=1:keyint=3:bitrate=90:vbv-maxrate=90:vbv-bufsize=20:nal-hrd=cbr"),
    ("gray", "crop-rect=3,1,5,2:no-deblock=1:constrained-intra=1"),
    ("yuv422p10le", "qp=8:cqm4=" + ",".join(map(str, range(9, 25)))),
    ("yuv422p", "cabac=0:qp=20:interlaced=1"),
    ("yuv444p", "qp=0"),
    ("yuv444p10le", "cabac=0:qp=22:cqm=jvt"),
)


def run_x264(video, options, pixels="yuv420p"):
    """One packet for each grey frame, whose colour is made from it."""
    encoder = av.CodecContext.create("libx264", "w")
    _, encoder.height, encoder.width = video.shape
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = pixels, Fraction(1, 25), 1
    encoder.options = {"x264-params": f"scenecut=0:{options}"}
    packets = []
    for number, grey in enumerate(video):
        frame = av.VideoFrame.from_ndarray(np.dstack([grey, grey[::-1], 255 - grey]))
        frame.pts = number
        packets += encoder.encode(frame)
    return [bytes(packet) for packet in packets + encoder.encode(None)]


def decode(packets):
    """FFmpeg's frames. Each has the number of its packet as its `pts`."""
    decoder, frames = av.CodecContext.create("h264", "r"), []
    decoder.thread_count, decoder.options = 1, {"flags": "unaligned"}  # crops on the left too
    for number, data in enumerate(packets):
        packet = av.Packet(data)
        packet.pts = number
        frames += decoder.decode(packet)
    return frames + decoder.decode(None)


def se(*values):
    return ue(*(2 * value - 1 if value > 0 else -2 * value for value in values))


def nal(kind, bits, reference=True):
    return b"\0\0\0\1" + bytes([reference << 5 | kind]) + escaped(packed(bits + "1"))


COLUMNS = 17  # one raw macroblock, and one for each of eight entries in each list
REACH = 16 * COLUMNS  # every vector points this many pixels to the left
P, B, I = range(3)  # noqa: E741
_HELD, _FRAME_NUMS, _CYCLE = 4, 32, (2, 6)


def parameter_sets(poc_type=0, profile=88, columns=COLUMNS, groups=1, redundancy=False):
    """For frames of two rows of macroblocks, which may be coded as fields."""
    order = [ue(2), "0" + se(-3, 1) + ue(len(_CYCLE)) + se(*_CYCLE), ""][poc_type]
    reordering = "1" + "0" * 8 + "11" + ue(0, 0, 15, 15, 2 * (poc_type < 2), _HELD + 2)
    sps = u(profile, 8) + u(40, 16) + ue(0, 1, poc_type) + order + ue(_HELD) + "1"
    sps += ue(columns - 1, 0) + "0010" + reordering
    pps = ue(0, 0) + "01" + ue(groups - 1, 0, 0) + "000" + se(0, 0, 0) + "10" + u(redundancy)
    return nal(7, sps) + nal(8, pps)


@dataclass(eq=False)
class _Frame:
    number: int
    fields: set[int] = field(default_factory=set)  # those that are marked
    index: int | None = None  # if it is long-term
    real: bool = True
    resets: bool = False


class RandomStream:
    """Frames and field pairs with random types, lists, markings and gaps in their numbers.

    A picture's first column holds its place: 2 * frame + parity, in display order. Every other
    macroblock copies that column from one entry of a list, so the pixels tell which it was."""

    def __init__(self, seed, poc_type, field_share, frames=40):
        self._random, self._poc_type = Random(seed), poc_type
        self._held, self._number, self._wraps, self._origin = [], 0, 0, 0
        self.packets, self.fields = [], set()
        place = -1
        while place < frames:
            between = self._random.randrange(3) if place >= 0 and poc_type < 2 else 0
            first, place = place + 1, place + between + 1
            for shown in (place, *range(first, place)):
                if shown and self._random.random() < field_share:
                    self.fields.add(shown)
                self._add_frame(shown, shown == place, alone=between == 0)
        self.packets[0] = parameter_sets(poc_type) + self.packets[0]

    def _add_frame(self, shown, anchor, alone):
        chance = self._random.random
        # FFmpeg fills a gap as the standard says only between a reference and a whole frame.
        if shown and shown not in self.fields and self.packets[-1][4] >> 5 and chance() < 0.08:
            self._hold(_Frame(self._number, {0, 1}, real=False))
            self._advance()
        frame, reference = _Frame(self._number), anchor or chance() < 0.4
        frame.resets = shown > 0 and alone and shown not in self.fields and chance() < 0.15
        packet = b""
        for parity in (0, 1) if shown in self.fields else (None,):
            entries = self._entries(self._held, parity)
            kind = (
                (B if not anchor or chance() < 0.2 else P) if any(f.real for f, _ in entries) else I
            )
            header = ue(kind, 0) + u(frame.number, 5) + ("0" if parity is None else "1" + u(parity))
            header += ue(0) * (shown == 0) + self._order(shown, parity, reference)
            lists, sizes = self._lists(kind, entries, parity)
            header += lists
            if reference:
                header += self._mark(frame, parity) if shown else "00"
                frame.fields |= {0, 1} if parity is None else {parity}
                self._hold(frame)
            for row in range(2 if parity is None else 1):
                bits = ue(row * COLUMNS) + header + se(0) + ue(1)
                bits = slice_row(bits, kind, sizes, 2 * shown + (parity or 0), parity is None)
                packet += nal(1 if shown else 5, bits, reference)
        self.packets.append(packet)
        if frame.resets:
            frame.number, self._number, self._wraps, self._origin = 0, 0, 0, shown
        if reference:
            self._advance()

    def _advance(self):
        wraps, self._number = divmod(self._number + 1, _FRAME_NUMS)
        self._wraps += wraps

    def _hold(self, frame):
        self._held = [other for other in self._held if other.fields and other is not frame]
        if len(self._held) == _HELD:
            self._held.remove(next(other for other in self._held if other.index is None))
        self._held.append(frame)

    def _order(self, shown, parity, reference):
        count = 2 * (shown - self._origin) + (parity or 0)
        if self._poc_type == 0:
            return u(count % 64, 6) + se(1) * (parity is None)
        frames = max(self._wraps * _FRAME_NUMS + self._number - (not reference), 0)
        expected = sum((_CYCLE * frames)[:frames]) - 3 * (not reference) + (parity or 0)
        return (se(count - expected) + se(0) * (parity is None)) * (self._poc_type == 1)

    @staticmethod
    def _whole(frames):
        return [frame for frame in frames if len(frame.fields) == 2]

    def _entries(self, frames, parity):
        """Each frame or field that a picture can name, with its picture number."""

        def number(frame):
            ago = (self._number - frame.number) % _FRAME_NUMS
            return self._number - ago if frame.index is None else frame.index

        if parity is None:
            return [(frame, number(frame)) for frame in self._whole(frames)]
        return [(f, 2 * number(f) + (own == parity)) for f in frames for own in sorted(f.fields)]

    def _current(self, parity):
        return self._number if parity is None else 2 * self._number + 1

    def _lists(self, kind, entries, parity):
        real = [entry for entry in entries if entry[0].real]
        sizes = [self._random.randint(1, len(entries)) for _ in range((kind + 1) % 3)]
        bits = "1" * len(sizes) + ue(*(size - 1 for size in sizes))
        # FFmpeg's first lists leave the standard after a reset, and with half a frame marked.
        spelled_out = real != entries or (parity is None and len(entries) < len(self._held))
        spelled_out |= kind == B and any(frame.resets for frame in self._held)
        for size in sizes:
            changes = size if spelled_out else self._random.choice([0, 0, 1, size])
            last, cycle = self._current(parity), _FRAME_NUMS << (parity is not None)
            bits += u(changes > 0)
            for frame, number in self._random.choices(real, k=changes):
                if frame.index is not None:
                    bits += ue(2, number)
                    continue
                adds = self._random.randrange(2)
                bits += ue(adds, ((number - last if adds else last - number) - 1) % cycle)
                last = number
            bits += ue(3) * (changes > 0)
        return bits, sizes

    def _mark(self, current, parity):
        if current.resets:
            self._held = []
            return "1" + ue(5, 0)
        named = self._held if parity is not None else self._whole(self._held)
        if parity == 1 or not named or self._random.random() < 0.3:
            return "0"
        frame, index = self._random.choice(named), self._random.randrange(2)
        entries = [number for _, number in self._entries([frame], parity)]
        below = [self._current(parity) - number - 1 for number in entries]
        room, action = len(self._held) < _HELD, self._random.randrange(4)
        convertible = frame.index is None and frame.real and len(frame.fields) == 2
        if room and action == 0:
            bits = ue(4, 1)
            self._drop_long_term(1)
        elif room and action == 1 and convertible:
            bits = ue(4, 2) + "".join(ue(3, distance, index) for distance in below)
            self._drop_long_term(index)
            frame.index = index
        elif room and action == 3 and frame.index is None and len(entries) == 2:
            bits = ue(1, below[0])
            frame.fields = {1}
        else:
            steps = (
                [(1, step) for step in below] if frame.index is None else [(2, n) for n in entries]
            )
            bits = "".join(ue(*step) for step in steps)
            self._held.remove(frame)
            if action == 2 and parity is None:  # FFmpeg would keep only the second field
                bits += ue(4, 2, 6, index)
                self._drop_long_term(index)
                current.index = index
        return "1" + bits + ue(0)

    def _drop_long_term(self, index):
        self._held = [frame for frame in self._held if frame.index != index]


def slice_row(bits, kind, sizes, place, both_fields):
    """The slice's data, after its header's `bits`."""
    bits += ue(0) * (kind != I) + ue((30, 48, 25)[kind])
    lines = [u(place + both_fields * line % 2, 8) * 16 for line in range(16)]
    bits += "0" * (-len(bits) % 8) + "".join(lines) + u(128, 8) * 128
    for column in range(COLUMNS - 1):
        if kind == I:
            bits += ue(3, 0) + se(0) + ("1" if column else "000011")
            continue
        side = column // 8 if kind == B else 0
        size, index = sizes[side], column % 8 % sizes[side]
        bits += ue(0, kind + side) + ("" if size == 1 else u(not index) if size == 2 else ue(index))
        bits += se(-4 * REACH * (column == 8 * side), 0) + ue(0)
    return bits


def small_streams():
    """Seeds for fuzzing, with every tool that the tests can write."""
    faint = busy(64, 96, 7)[..., 20:68] // 6
    for pixels, options in TOOL_SETS:
        yield b"".join(run_x264(faint, options, pixels))
    for poc_type in range(3):
        yield b"".join(RandomStream(poc_type, poc_type, 0.5, frames=7).packets)
