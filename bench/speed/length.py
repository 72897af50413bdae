"""The streaming functions on a file, and on the same file ten times over."""

import math
import statistics
from pathlib import Path

import av

from ..results import Row
from .fresh import in_fresh_process, stream
from .inputs import Inputs

TIMES = 10


def ten_times(inputs: Inputs) -> list[Row]:
    rows = []
    for size in ("320x240", "1080p"):
        short = inputs.file(size)
        files = {"short": short, "long": looped(short, short.with_stem("looped"), TIMES)}
        for name in ("iter_growth", "iter_motion"):
            rounds = [
                {length: in_fresh_process(stream, name, path) for length, path in files.items()}
                for _ in range(inputs.plan.repeats)
            ]
            medians = {
                key: {length: statistics.median(r[length][key] for r in rounds) for length in files}
                for key in ("seconds", "peak_mib")
            }
            frames = inputs.plan.frames[size]
            rows.append({"function": name, "size": size, "frames": frames, **medians})
    return rows


def looped(path: Path, out: Path, laps: float) -> Path:
    """The same packets again and again, so that a frame costs the same in both files."""
    with av.open(path) as first, av.open(out, "w") as output:
        source = first.streams.video[0]
        target, duration = output.add_stream_from_template(source), source.duration or 0
        for lap in range(math.ceil(laps)):
            with av.open(path) as container:
                for packet in container.demux(video=0):
                    if packet.dts is not None and packet.dts < (laps - lap) * duration:
                        packet.pts += lap * duration
                        packet.dts += lap * duration
                        packet.stream = target
                        output.mux(packet)
    return out
