"""From a path to a result, beside PyAV decoding the file and doing nothing with it."""

from collections import deque

import av

import kinetrace

from .inputs import Inputs
from .timing import Race

PYAV = "PyAV"


def from_path(inputs: Inputs, size: str) -> Race:
    path = inputs.file(size)

    def decode(threads: int) -> None:
        with av.open(path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count, stream.codec_context.thread_type = threads, "AUTO"
            deque(container.decode(stream), 0)

    return Race(
        inputs.plan.frames[size],
        {
            PYAV: decode,
            "read_frames": lambda n: kinetrace.read_frames(path, threads=n),
            "growth_patterns": lambda n: kinetrace.growth_patterns(path, threads=n),
            "iter_growth": lambda n: deque(kinetrace.iter_growth(path, threads=n), 0),
            "estimate_motion": lambda n: kinetrace.estimate_motion(path, threads=n),
        },
    )
