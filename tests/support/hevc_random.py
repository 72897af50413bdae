"""Valid streams of random choices, with the tools that x265 never uses.

Units are raw samples (PCM) or predicted with no residual, and no filter runs. The writer never
works out a vector: the pixels that a decoder makes show what the vectors were."""

import random
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from support.hevc_bits import Coder, escaped, initial_state, nal, u, ue

HEIGHT, WIDTH, CTU, QP = 112, 160, 32, 26
ROWS, COLUMNS = 4, 5
INITIAL = {
    "I": {"split": (139, 141, 157), "part": (184,)},
    "P": {
        "split": (107, 139, 126),
        "part": (154, 139, 154, 154),
        "skip": (197, 185, 201),
        "intra": (149,),
        "merge": (110,),
        "merge_index": (122,),
        "reference": (153, 153),
        "mvd": (140, 198),
        "predictor": (168,),
        "residual": (79,),
    },
}


@dataclass
class Tools:
    tiles: bool = False
    wavefronts: bool = False
    log2_min_cu: int = 3
    log2_merge_level: int = 2
    poc_step: int = 1
    crop: tuple = (0, 0, 0, 0)  # left, right, top, bottom
    hidden: tuple = ()  # frames that are not output
    screen_content: bool = False


def parameter_sets(tools):
    profile = u(9 if tools.screen_content else 1, 8) + u(0, 32) + u(9, 4) + u(0, 44) + u(120, 8)
    vps = u(0, 4) + "11" + u(0, 9) + "1" * 17 + profile + "1" + ue(4, 0, 0) + u(0, 6) + ue(0) + "00"
    sps = u(1, 8) + profile + ue(0, 1, WIDTH, HEIGHT) + "1" + ue(*(c // 2 for c in tools.crop))
    sps += ue(0, 0, 4) + "1" + ue(4, 0, 0)  # bit depths, 8 bits of order count, buffering
    sps += ue(tools.log2_min_cu - 3, 5 - tools.log2_min_cu, 0, 3, 0, 0) + "010"  # asymmetric parts
    sps += "1" + u(0x77, 8) + ue(tools.log2_min_cu - 3, 5 - tools.log2_min_cu) + "1"  # PCM
    sps += ue(0) + "1" + ue(0) + "100"  # long-term references and temporal prediction
    sps += "1" + "00010000" + "10000" if tools.screen_content else "0"
    pps = ue(0, 0) + "11" + u(0, 5) + ue(0, 0, 0) + "000" + ue(0, 0) + "0000"  # dependent slices
    pps += u(tools.tiles) + u(tools.wavefronts)
    if tools.tiles:
        pps += ue(2, 1) + "0" + ue(0, 2, 1) + "0"
    pps += "0" + "101" + "01" + ue(tools.log2_merge_level - 2) + "00"  # no deblocking; own lists
    return nal(32, vps) + nal(33, sps) + nal(34, pps)


class Picture:
    """Frame `t`. It refers to the two frames before it and, in the long term, to frame 0."""

    def __init__(self, tools, t, rng):
        self.tools, self.t, self.rng = tools, t, rng
        self.coder, self.data, self.region = Coder(), b"", 0
        shape = HEIGHT // 8, WIDTH // 8
        self.regions, self.depth = np.zeros(shape, int), np.zeros(shape, int)
        self.intra, self.skip = np.zeros(shape, bool), np.zeros(shape, bool)
        self.mixed = np.zeros(shape, bool)  # may hold two vectors
        self.short_term, self.long_term = 1 + (t > 2), t > 1
        self.entries = [rng.randrange(self.short_term + self.long_term) for _ in range(4)]
        self.collocated = rng.randrange(4)
        self._write_slices()

    def _substreams(self):
        columns = (0, 1, 4, COLUMNS) if self.tools.tiles else (0, COLUMNS)
        rows = (0, 2, ROWS) if self.tools.tiles else (0, ROWS)
        rows = range(ROWS + 1) if self.tools.wavefronts else rows
        for down, across in product(pairwise(rows), pairwise(columns)):
            yield list(product(range(*down), range(*across)))

    def _plan(self):
        """Each CTU, whether it starts a substream, and whether it starts a slice or segment."""
        splits = {"slice": False, "segment": False}  # began inside a substream
        for ctus in self._substreams():
            inside = set()  # began in this substream
            for i, ctu in enumerate(ctus):
                if ctu == (0, 0) or (i == 0 and splits["slice"]):
                    start = "slice"
                elif i == 0:
                    start = self.rng.choice(
                        ["slice", "segment", "segment" if splits["segment"] else None]
                    )
                else:
                    start = self.rng.choice([*sorted(inside), *[None] * 10])
                for kind in {start, "segment"} if start else ():
                    inside.add(kind)
                    splits[kind] = i > 0
                yield ctu, i == 0, start

    def _write_slices(self):
        plan, coder, above = list(self._plan()), self.coder, None
        for i, ((row, column), fresh, start) in enumerate(plan):
            if start:
                first, substreams = (row * COLUMNS + column, start == "segment"), []
            if start == "slice" or (fresh and self.tools.tiles):
                self.region, above = self.region + 1, None
            if start == "slice" or fresh:
                coder.states, above = above or self._initial_states(), None
            self._quadtree(column * CTU, row * CTU, 5)
            if self.tools.wavefronts and column == 1:
                above = dict(coder.states)
            _, next_fresh, next_start = plan[i + 1] if i + 1 < len(plan) else (None, True, "slice")
            coder.terminate(next_start)
            if next_fresh and not next_start:
                coder.terminate(True)
            if next_fresh or next_start:
                substreams.append(coder.data)
                coder.data = b""
            if next_start:
                header = self._header(*first, substreams)
                self.data += nal(1 if self.t else 19, header, b"".join(substreams))

    def _initial_states(self):
        return {
            (name, i): initial_state(value, QP)
            for name, values in INITIAL["P" if self.t else "I"].items()
            for i, value in enumerate(values)
        }

    def _header(self, address, dependent, substreams):
        tools, t = self.tools, self.t
        bits = u(address == 0) + ("" if t else "0") + ue(0)
        if address:
            bits += u(dependent) + u(address, 5)
        if not dependent:
            bits += ue(1 if t else 2) + u(t not in tools.hidden)
            bits += (self._references() if t else "") + ue(0)
        if tools.tiles or tools.wavefronts:
            bits += ue(len(substreams) - 1) + (ue(15) if substreams[1:] else "")
            bits += "".join(u(len(escaped(data)) - 1, 16) for data in substreams[:-1])
        return bits

    def _references(self):
        step = self.tools.poc_step
        bits = u(self.t * step, 8) + "0" + ue(self.short_term, 0)
        bits += (ue(step - 1) + "1") * self.short_term + ue(int(self.long_term))
        if self.long_term:
            bits += u(0, 8) + "1" + ("1" + ue(0) if self.t % 2 else "0")
        bits += "11" + ue(3)  # temporal prediction, and a list of four
        if width := (self.short_term + self.long_term - 1).bit_length():
            bits += "1" + "".join(u(entry, width) for entry in self.entries)
        return bits + ue(self.collocated, 0)

    def _flag(self, name, index=0, odds=0.5):
        return self.coder.bin((name, index), self.rng.random() < odds)

    def _neighbours(self, x, y, chosen):
        places = [(y // 8, x // 8 - 1), (y // 8 - 1, x // 8)]
        return sum(
            bool(min(p) >= 0 and self.regions[p] == self.region and chosen[p]) for p in places
        )

    def _quadtree(self, x, y, log2_size):
        size, depth = 1 << log2_size, 6 - log2_size
        split = log2_size > self.tools.log2_min_cu
        if split and y + size <= HEIGHT:
            split = self._flag("split", self._neighbours(x, y, self.depth > depth), 0.6)
        if split:
            for top, left in product((y, y + size // 2), (x, x + size // 2)):
                if top < HEIGHT:
                    self._quadtree(left, top, log2_size - 1)
            return
        blocks = np.s_[y // 8 : (y + size) // 8, x // 8 : (x + size) // 8]
        if self.t and self._flag("skip", self._neighbours(x, y, self.skip), 0.3):
            self.skip[blocks] = True
            self._merge_index()
        elif not self.t or self._flag("intra", odds=0.15):
            self.intra[blocks] = True
            if log2_size == self.tools.log2_min_cu:
                self.coder.bin(("part", 0), True)
            self.coder.terminate(True)
            self.coder.data += self.rng.randbytes(size * size * 3 // 2)
        else:
            parts, self.mixed[blocks] = self._partition(log2_size)
            for _ in range(parts):
                self._part(may_merge=parts > 1)
            self._flag("residual", odds=0)
        self.depth[blocks], self.regions[blocks] = depth, self.region

    def _partition(self, log2_size):
        """How many parts there are, and whether a cut runs through 8x8 blocks."""
        if self._flag("part", 0, 0.3):
            return 1, False
        stacked = self._flag("part", 1)
        if log2_size == self.tools.log2_min_cu:
            four = not stacked and log2_size > 3 and not self._flag("part", 2)
            return 4 if four else 2, log2_size == 3
        if self._flag("part", 3):
            return 2, False
        self.coder.bypass(self.rng.choice("01"))
        return 2, log2_size == 4

    def _merge_index(self):
        if self._flag("merge_index", odds=0.7):
            self.coder.bypass(self.rng.choice(["0", "10", "110", "111"]))

    def _part(self, may_merge):
        if self._flag("merge", odds=0.6 * may_merge):
            self._merge_index()
            return
        if self._flag("reference", 0, 0.75) and self._flag("reference", 1, 0.67):
            self.coder.bypass(self.rng.choice("01"))
        moved = [self._flag("mvd", 0, 0.8) for _ in "xy"]
        for far in [self._flag("mvd", 1, 0.8) for flag in moved if flag]:
            order = self.rng.randrange(3)
            size = "1" * order + "0" + u(self.rng.getrandbits(order + 1), order + 1)
            self.coder.bypass(size * far + self.rng.choice("01"))
        self._flag("predictor")


def random_stream(tools, frames=5, seed=0):
    rng = random.Random(seed)
    pictures = [Picture(tools, t, rng) for t in range(frames)]
    return parameter_sets(tools) + b"".join(picture.data for picture in pictures), pictures
