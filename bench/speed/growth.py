"""The background and Growth cases. Every contender allocates its own result."""

import cv2
import numpy as np
from numpy.typing import NDArray

from kinetrace import motion, reference

from .timing import OURS, Race

MEDIAN_FRAMES = 51


def median_background(video: NDArray[np.uint8]) -> Race:
    frames = video[np.linspace(0, len(video) - 1, MEDIAN_FRAMES, dtype=int)]
    contenders = {
        OURS: lambda: motion.median_background(frames, samples=None),
        "np.median": lambda: np.median(frames, axis=0),
        "reference": lambda: reference.median_background(frames, samples=None),
        "memcpy": frames.copy,
    }
    return Race(len(frames), contenders)


def growth_patterns(video: NDArray[np.uint8]) -> Race:
    background = motion.median_background(video)
    contenders = {
        OURS: lambda: motion.growth_patterns(video, background=background),
        "reference": lambda: reference.growth_patterns(video, background=background),
        "numpy, whole frames": lambda: numpy_growth_patterns(video, background),
        "opencv": lambda: opencv_growth_patterns(video, background),
        "memcpy": video.copy,
    }
    # OpenCV rounds its running average differently, which moves a rare pixel over the threshold.
    patterns = contenders[OURS]()
    if np.count_nonzero(patterns != contenders["opencv"]()) > np.count_nonzero(patterns) / 100:
        raise RuntimeError("the OpenCV calls do not compute the same patterns")
    return Race(len(video), contenders)


def numpy_growth_patterns(
    video: NDArray[np.uint8], background: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """The usual in-place NumPy loop. The reference goes further, and works in cache-sized bands."""
    levels = background.astype(np.float32)
    difference, scratch = np.empty((2, *levels.shape), np.float32)
    before, after = np.empty((2, *levels.shape), np.bool_)
    out = np.empty(video[1:].shape, np.bool_)
    for t, frame in enumerate(video):
        np.subtract(frame, levels, out=difference)
        np.greater(np.abs(difference, out=scratch), motion.DEFAULT_THRESHOLD, out=after)
        difference *= motion.DEFAULT_ALPHA
        levels += difference
        if t > 0:
            np.greater(after, before, out=out[t - 1])
        before, after = after, before
    return out


def opencv_growth_patterns(
    video: NDArray[np.uint8], background: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    levels = background.astype(np.float32)
    pixels, distance = np.empty((2, *levels.shape), np.float32)
    before, after = np.empty((2, *levels.shape), np.uint8)
    out = np.empty(video[1:].shape, np.bool_)
    for t, frame in enumerate(video):
        np.copyto(pixels, frame)
        cv2.absdiff(pixels, levels, distance)
        cv2.compare(distance, motion.DEFAULT_THRESHOLD, cv2.CMP_GT, after)
        cv2.accumulateWeighted(frame, levels, motion.DEFAULT_ALPHA)
        if t > 0:
            np.greater(after, before, out=out[t - 1])
        before, after = after, before
    return out
