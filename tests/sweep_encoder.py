"""Encodes and parses clips 1 to 130 pixels wide with many settings, and prints a digest of each.

Memory that nobody wrote shows as digests that change with MALLOC_PERTURB_, and as errors under
Valgrind (`make memcheck`).
"""

import hashlib
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from kinetrace import _core
from kinetrace.hevc import PRESETS
from support.clips import moving_pattern
from support.hevc import busy, pan, parse, run_encoder
from support.hevc_random import Tools, random_stream
from support.hevc_x265 import TOOL_SETS, run_x265

HEIGHTS = (1, 7, 30, 48, 64, 65, 72, 130)
# Content that enters at a corner is predicted from that corner of the reference's margin.
CORNERS = [(-2, 2), (-2, -2), (-7, 5), (5, -7)]


def digest(frames, *arrays):
    values = [*arrays, *(value for frame in frames for value in frame.values())]
    content = (v.tobytes() if isinstance(v, np.ndarray) else repr(v).encode() for v in values)
    return hashlib.sha256(b"".join(content)).hexdigest()


def parsed(stream, rng):
    """The parser's frames, from the stream as it is and with one bit of its slices changed."""
    damaged, parser = bytearray(stream), _core.HevcParser()
    damaged[rng.integers(len(stream) // 2, len(stream))] ^= 1 << rng.integers(8)
    return parse(stream) + parser.push(bytes(damaged), 0, 0) + parser.flush()


def foreign_streams():
    """They have the coding tools that our encoder never uses."""
    for tools in Tools(tiles=True, log2_merge_level=4), Tools(wavefronts=True, log2_min_cu=4):
        yield random_stream(tools, frames=4)[0]
    with tempfile.TemporaryDirectory() as folder:
        for options in TOOL_SETS:
            yield run_x265(busy(64, 128, 6), options, Path(folder))


def sweep(rounds, rng):
    scenes = [moving_pattern(4, 130, 130), *(pan(*move, 4, 130, 130) for move in CORNERS)]
    for width in [*range(1, 131)] * rounds:
        height = rng.choice(HEIGHTS)
        settings = {
            "preset": str(rng.choice(PRESETS)),
            "qp": int(rng.choice([0, 22, 22, 35, 51])),
            "search_range": int(rng.choice([0, 4, 32, 32, 1024])),
        }
        video = scenes[rng.integers(len(scenes))][:, :height, :width]
        stream, frames, *pictures = run_encoder(video, **settings)
        result = digest([*frames, *parsed(stream, rng)], stream, *pictures)
        print(f"{width}x{height}", *settings.values(), result)


def main():
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--rounds", type=int, default=1, help="each has every width once")
    arguments.add_argument("--foreign", action="store_true", help="also parse others' streams")
    chosen, rng = arguments.parse_args(), np.random.default_rng(0)
    sweep(chosen.rounds, rng)
    for stream in foreign_streams() if chosen.foreign else ():
        print(digest(parsed(stream, rng)))


if __name__ == "__main__":
    main()
