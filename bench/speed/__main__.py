"""Times kinetrace and its peers on real frames, on one thread, and prints JSON."""

import argparse
import json
import os
import platform
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from kinetrace import _core
from kinetrace._version import __version__
from kinetrace.video import iter_frames

from . import growth
from .timing import CLOCKS, measure

# A case turns grey frames into a Race.
CASES = {
    "growth_patterns": growth.growth_patterns,
    "median_background": growth.median_background,
}

# (height, width), and the number of frames.
SIZES = {
    "320x240": ((240, 320), 300),
    "1080p": ((1080, 1920), 100),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument(
        "video", nargs="?", type=Path, help="default: the video in $KINETRACE_DATA/long"
    )
    parser.add_argument("--start", type=float, help="seconds into the video")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    arguments = parser.parse_args()
    if arguments.video is None:
        data = os.environ.get("KINETRACE_DATA")
        arguments.video = min(Path(data, "long").glob("*.mp4"), default=None) if data else None
    if arguments.video is None:
        parser.error("name a video, or set KINETRACE_DATA to the folder that holds long/")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    cv2.setNumThreads(1)
    results = []
    for label in arguments.sizes:
        size, count = SIZES[label]
        frames = iter_frames(arguments.video, start=arguments.start, size=size)
        video = np.stack(list(islice(frames, count)))
        for case in arguments.cases:
            race = CASES[case](video)
            times = measure(race, repeats=arguments.repeats, clock=arguments.clock)
            results.append({"case": case, "size": label, "frames": race.frames, "times": times})
            ratios = ", ".join(f"{name} {t['time_over_ours']:.2f}" for name, t in times.items())
            print(f"{case} {label}, time over ours: {ratios}", file=sys.stderr)
    report = {
        "video": arguments.video.name,
        "start": arguments.start,
        "clock": arguments.clock,
        "threads": 1,
        "platform": platform.platform(),
        "cpu_target": _core.cpu_target(),
        "versions": {"kinetrace": __version__, "numpy": np.__version__, "opencv": cv2.__version__},
        "results": results,
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
