"""Fuzzes both parsers with libFuzzer under AddressSanitizer and UBSan. Needs clang and x265.

Usage: python tests/fuzz_parser.py [MINUTES]"""

import subprocess
import sys
import tempfile
from pathlib import Path

from support.h264_streams import small_streams
from support.hevc import busy, run_encoder
from support.hevc_random import Tools, random_stream
from support.hevc_x265 import TOOL_SETS, run_x265

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "fuzz"
FLAGS = "-O1 -gline-tables-only -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS"
LIMITS = ["-max_len=65536", "-timeout=10", "-rss_limit_mb=1500", "-malloc_limit_mb=256"]
H264, ALONE = 128, 64  # bits of an input's first byte


def build():
    settings = {
        "CMAKE_CXX_COMPILER": "clang++",
        "CMAKE_BUILD_TYPE": "Fuzz",
        "CMAKE_CXX_FLAGS": FLAGS,
        "KINETRACE_PYTHON": "OFF",
        "KINETRACE_TESTS": "ON",
        "KINETRACE_SANITIZE": "ON",
    }
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", *defines], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", "fuzz_parser"], check=True)


def hevc_seeds():
    for qp, preset in (22, "veryfast"), (34, "slow"), (46, "ultrafast"):
        yield run_encoder(busy(40, 72, 3), qp=qp, preset=preset)[0]
    faint = busy(64, 64, 6) // 8  # small seeds run fast
    with tempfile.TemporaryDirectory() as folder:
        for options in TOOL_SETS:
            yield run_x265(faint, options, Path(folder))
    for tools in Tools(tiles=True, log2_merge_level=4), Tools(wavefronts=True, log2_min_cu=4):
        yield random_stream(tools, frames=4)[0]


def main(minutes="20"):
    build()
    corpus = BUILD / "corpus"
    corpus.mkdir(exist_ok=True)
    for codec, seeds in (0, hevc_seeds()), (H264, small_streams()):
        for number, stream in enumerate(seeds):
            for first in codec, codec | ALONE:
                (corpus / f"seed-{first}-{number}").write_bytes(bytes([first]) + stream)
    duration = f"-max_total_time={round(60 * float(minutes))}"
    options = [duration, *LIMITS, "-entropic_scale_per_exec_time=1", "-print_final_stats=1"]
    command = [BUILD / "cpp/tests/fuzz_parser", corpus, *options]
    return subprocess.run(command, cwd=BUILD, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
