"""The median background in NumPy."""

import numpy as np
from numpy.typing import NDArray

from kinetrace.growth_inputs import DEFAULT_SAMPLES, check_integer, check_threads, sample_frames
from kinetrace.video import VideoLike, load_grey


def median_background(
    video: VideoLike, *, samples: int | None = DEFAULT_SAMPLES, seed: int = 0, threads: int = 1
) -> NDArray[np.uint8]:
    """See `kinetrace.median_background`."""
    seed = check_integer("seed", seed, 0)
    check_threads(threads)
    if samples is None:
        frames, _ = load_grey(video)
    else:
        frames = np.stack(sample_frames(video, check_integer("samples", samples, 1), seed))
    rank = (len(frames) - 1) // 2
    median: NDArray[np.uint8] = np.partition(frames, rank, axis=0)[rank].copy()
    return median
