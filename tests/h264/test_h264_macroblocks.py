"""Vector prediction in H.264, against FFmpeg, in random macroblocks that x264 would not write."""

from collections import defaultdict
from itertools import product
from random import Random

import av
import numpy as np
import pytest

from kinetrace import _core
from support.h264_streams import B, I, P, nal, se
from support.hevc_bits import u, ue

COLUMNS, ROWS = 6, 6
SHOWN = (0, 3, 1, 2, 6, 4, 5, 9, 7, 8)  # in coding order; every third frame is a reference
# The lists of a part, a bit for each: Tables 7-14 and 7-18.
HALVES = ((1, 1), (2, 2), (1, 2), (2, 1), (1, 3), (2, 3), (3, 1), (3, 2), (3, 3))
QUARTER_LISTS = (0, 1, 2, 3, 1, 1, 2, 2, 3, 3, 1, 2, 3)
QUARTER_PARTS = (0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 4, 4, 4)


class RandomMacroblocks:
    """A stream without residuals. `coding` is "frames", or "fields" or "mbaff" mixed with them."""

    def __init__(self, seed, coding, spatial, planes=1):
        self._seed, self._coding, self._spatial, self._planes = seed, coding, spatial, planes
        self._random = Random(seed)
        self.fields = {s for s in SHOWN[1:] if coding != "frames" and self._random.random() < 0.5}
        layout = {"frames": "1", "fields": "00", "mbaff": "01"}[coding]
        sps = u(244, 8) + u(40, 16) + ue(0, planes) + "1" * (planes > 1) + ue(0, 0) + "00"
        sps += ue(0, 0, 2, 4) + "0"
        sps += ue(COLUMNS - 1, ROWS // len(layout) - 1) + layout + "10"
        sps += "1" + "0" * 8 + "11" + ue(0, 0, 15, 15, 1, 5)
        pps = ue(0, 0) + "00" + ue(0, 0, 0) + "000" + se(0, 0, 0) + "000"
        self.packets = [self._frame(shown) for shown in SHOWN]
        self.packets[0] = nal(7, sps) + nal(8, pps) + self.packets[0]

    def _frame(self, shown):
        kind, packet = I if shown == 0 else B if shown % 3 else P, b""
        for parity, plane in product(
            (0, 1) if shown in self.fields else (None,), range(self._planes)
        ):
            self._random = Random(f"{self._seed} {shown} {parity} {plane}")
            header = (
                ue(kind, 0) + u(plane, 2) * (self._planes > 1) + u(shown // 3 + 2 * (kind == B), 4)
            )
            header += ("0" if parity is None else "1" + u(parity)) * (self._coding != "frames")
            header += ue(0) * (kind == I) + u(4 * shown + (parity or 0), 6)
            header += {I: "00", P: "000", B: u(self._spatial) + "000"}[kind] + se(0)
            paired = self._coding == "mbaff" and parity is None
            end = COLUMNS * ROWS // (2 if paired or parity is not None else 1)
            cut = self._random.randrange(1, end)
            for first, count in (0, cut), (cut, end - cut):
                bits = ue(first) + header + self._slice(kind, count << paired, paired)
                packet += nal(5 if kind == I else 1, bits, kind != B)
        return packet

    def _slice(self, kind, count, paired):
        bits, run, field = "", 0, False
        for address in range(count):
            if kind != I and self._random.random() < 0.4:
                run += 1
                continue
            bits += ue(run) * (kind != I)
            if paired and (address % 2 == 0 or run):
                field = self._random.random() < 0.5
                bits += u(field)
            bits, run = bits + self._macroblock(kind, field), 0
        return bits + ue(run) * (run > 0)

    def _macroblock(self, kind, field):
        choose = self._random.choice
        if kind == I or self._random.random() < 0.05:
            return ue({I: 3, P: 8, B: 26}[kind]) + ue(0) * (self._planes == 1) + se(0) + "1"
        shape = choose(range(4))
        if shape == 3:
            types = [choose(range(4 if kind == P else 13)) for _ in range(4)]
            bits = ue(3 if kind == P else 22, *types)
            lists = [1 if kind == P else QUARTER_LISTS[t] for t in types]
            parts = [(1, 2, 2, 4)[t] if kind == P else QUARTER_PARTS[t] for t in types]
        else:
            code = (
                shape
                if kind == P
                else 3 + shape + 2 * choose(range(9))
                if shape
                else choose(range(4))
            )
            lists = (
                [1] * (1 + (shape > 0)) if kind == P else HALVES[code // 2 - 2] if shape else [code]
            )
            bits, parts = ue(code), [1] * len(lists)
        used = [
            count
            for side in (1, 2)
            for uses, count in zip(lists, parts, strict=True)
            if uses & side
        ]
        bits += "1" * len(used) * field  # of two fields, the one of the same parity
        return bits + se(*(choose((0, 1, -1, 3, -6, 9)) for _ in range(2 * sum(used)))) + ue(0)


def exported_vectors(packets):
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count, decoder.options = 1, {"flags2": "+export_mvs"}
    frames = [
        frame for packet in [*map(av.Packet, packets), None] for frame in decoder.decode(packet)
    ]
    return [frame.side_data["MOTION_VECTORS"].to_ndarray() for frame in frames[1:]]


def parsed_vectors(packets):
    parser = _core.H264Parser()
    frames = parser.push(b"".join(packets), 0, 0) + parser.flush()
    assert [frame["damage"] for frame in frames] == [None] * len(SHOWN)
    return np.array([frame["vectors"] for frame in frames[1:]])


@pytest.mark.parametrize("spatial", [False, True])
@pytest.mark.parametrize("coding", ["frames", "fields", "mbaff"])
def test_vectors_are_those_that_ffmpeg_exports(coding, spatial):
    compared = 0
    for seed in range(3):
        stream = RandomMacroblocks(seed, coding, spatial)
        both = zip(parsed_vectors(stream.packets), exported_vectors(stream.packets), strict=True)
        for shown, (ours, exported) in enumerate(both, 1):
            # FFmpeg gives one vector for a parted quarter. Errors there spread to these parts.
            parts, halves = defaultdict(list), set()
            for part in exported[exported["h"] == 16]:
                distance = (shown - 1) % 3 + 1 - 3 * (part["source"] > 0)
                height = 2 if shown in stream.fields and part["w"] == 16 else 1
                motion = np.array([part["motion_x"], part["motion_y"] * height]) / (-4 * distance)
                place = part["dst_y"] // 8, part["dst_x"] // 8
                parts[place].append(motion)
                if part["w"] == 8:
                    halves.add(place)
            axes = 1 if coding == "mbaff" else 2  # FFmpeg does not say which pairs are fields
            for place, motions in parts.items():
                # It also gives a zero vector for a list that only the other half uses.
                unused = place in halves and not all(motion.any() for motion in motions)
                readings = [np.mean(motions, axis=0), *[np.sum(motions, axis=0)] * unused]
                assert min(abs(ours[place] - motion)[:axes].max() for motion in readings) < 1e-4
            compared += len(parts)
    assert compared > 400


@pytest.mark.parametrize("spatial", [False, True])
def test_separate_colour_planes_give_the_vectors_of_the_first(spatial):
    joint, separate = (RandomMacroblocks(0, "mbaff", spatial, planes) for planes in (1, 3))
    assert np.array_equal(parsed_vectors(joint.packets), parsed_vectors(separate.packets))
