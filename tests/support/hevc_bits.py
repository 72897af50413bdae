"""Writes the codes of H.265: header fields, NAL units and arithmetic-coded bins."""

import re

import numpy as np

# rangeTabLps, four to a state, and transIdxLps.
RANGES = bytes.fromhex(
    "80b0d0f080a7c5e3809ebbd87b96b2cd748ea9c36f87a0b9698098af647a90a6"
    "5f74899e5a6e829655687b8e516375874d5e6f804959697a4555647442505f6e"
    "3e4c5a683b4856633845515e35414d59333e4955303b45502e38424c2b353f48"
    "29323b4527303841252d363e232b333b2129303820272e351e252b321d232930"
    "1b21272d1a1f252b181e2329171c2127161b2025151a1e2314181d2113171b1f"
    "12161a1e1115191c1014171b0f1316190e1215180e1114170d1013160c0f1215"
    "0c0e11140b0e10130b0d0f120a0c0f110a0c0e10090b0d0f090b0c0e080a0c0e"
    "08090b0d07090b0c07090a0c07080a0b0608090b0607090a0607080902020202"
)
AFTER_UNLIKELY = bytes.fromhex(
    "000001020204040506070809090b0b0c0d0d0f0f101012121313151516161718"
    "18191a1a1b1b1c1d1d1e1e1e1f2020212121222223232324242425252526263f"
)


def u(value, count=1):
    return format(int(value), f"0{count}b") if count else ""


def ue(*values):
    return "".join(u(v + 1, 2 * int(v + 1).bit_length() - 1) for v in values)


def packed(bits):
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def escaped(data):
    return re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", data)


def nal(kind, bits, data=b""):
    return b"\0\0\0\1" + bytes([kind << 1, 1]) + escaped(packed(bits + "1") + data)


def initial_state(value, qp):
    state = int(np.clip((((value >> 4) * 5 - 45) * qp >> 4) + (value & 15) * 8 - 16, 1, 126))
    return (63 - state, 0) if state < 64 else (state - 64, 1)


class Coder:
    """The arithmetic encoder, on one long integer so that carries take care of themselves."""

    def __init__(self):
        self.data, self.states = b"", {}
        self.low, self.range, self.length = 0, 510, 9

    def bin(self, context, value):
        state, likely = self.states[context]
        narrow = RANGES[4 * state + (self.range >> 6 & 3)]
        self.range -= narrow
        if value == likely:
            self.states[context] = min(state + 1, 62), likely
        else:
            self.low, self.range = self.low + self.range, narrow
            self.states[context] = AFTER_UNLIKELY[state], likely ^ (state == 0)
        self._renormalise()
        return value

    def bypass(self, bits):
        for bit in bits:
            self.low, self.length = 2 * self.low + self.range * int(bit), self.length + 1

    def terminate(self, value):
        self.range -= 2
        if value:
            self.data += packed(u(self.low + self.range | 1, self.length))
            self.low, self.range, self.length = 0, 510, 9
        self._renormalise()

    def _renormalise(self):
        while self.range < 256:
            self.low, self.range, self.length = 2 * self.low, 2 * self.range, self.length + 1
