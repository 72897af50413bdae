"""The background, foreground and Growth races."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from kinetrace import motion, reference
from kinetrace.video.clip import Pixels

from .inputs import Inputs
from .timing import OURS, Race, with_avx2

MEDIAN_FRAMES = 51
COPY, OUT, PACKED, CONTIGUOUS = "np.copyto", "`out=`", "`out=`, packed", "Contiguous"


def median_background(inputs: Inputs, size: str) -> Race:
    video = inputs.grey(size)
    frames = video[np.linspace(0, len(video) - 1, min(MEDIAN_FRAMES, len(video)), dtype=int)]
    return Race(
        len(frames),
        {
            **with_avx2(
                OURS,
                lambda threads: motion.median_background(frames, samples=None, threads=threads),
            ),
            "np.median": in_bands(lambda band: np.median(band, axis=0), frames),
            "memcpy": in_bands(np.copy, frames),
        },
    )


def growth_patterns(inputs: Inputs, size: str) -> Race:
    video = inputs.grey(size)
    background = motion.median_background(video)

    def ours(threads: int) -> NDArray[np.bool_]:
        return motion.growth_patterns(video, background=background, threads=threads)

    # OpenCV rounds its running average differently, which moves a rare pixel over the threshold.
    patterns = ours(1)
    differing = np.count_nonzero(patterns != opencv_growth_patterns(video, background))
    if differing > np.count_nonzero(patterns) / 100:
        raise RuntimeError("the OpenCV calls do not compute the same patterns")
    return Race(
        len(video),
        {
            **with_avx2(OURS, ours),
            "NumPy reference": in_bands(
                lambda band, start: reference.growth_patterns(band, background=start),
                video,
                background,
            ),
            "NumPy loop": in_bands(numpy_growth_patterns, video, background),
            "OpenCV": in_bands(opencv_growth_patterns, video, background),
            "memcpy": in_bands(np.copy, video),
        },
    )


def into_out(inputs: Inputs, size: str) -> Race:
    """Every contender writes into memory that it has written before."""
    video = inputs.grey(size)
    background = motion.median_background(video)
    copy = video.copy()
    contenders: dict[str, Callable[[int], object]] = {COPY: lambda _: np.copyto(copy, video)}
    for name, packed in (OUT, False), (PACKED, True):
        grow = partial(motion.growth_patterns, video, background=background, packed=packed)
        contenders |= with_avx2(name, _alone(partial(grow, out=grow())))
    return Race(len(video), contenders, threads=(1,))


def views(inputs: Inputs, size: str) -> Race:
    """Each view has its own memory, so that none finds another's pixels in the cache."""
    grey = inputs.grey(size)
    grey = grey[: max(2, len(grey) // 4)]
    rgb = np.stack([grey, ~grey, grey[::-1]], axis=-1)
    arrays = {
        CONTIGUOUS: rgb,
        "BGR": rgb.copy()[..., ::-1],
        "Channels first": rgb.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1),
        "RGBA": np.pad(rgb, [(0, 0), (0, 0), (0, 0), (0, 1)])[..., :3],
        "Cropped": np.pad(rgb, [(0, 0), (9, 9), (21, 21), (0, 0)])[:, 9:-9, 21:-21],
        "Upside down": rgb.copy()[:, ::-1],
        "Mirrored": rgb.copy()[:, :, ::-1],
        "Alternate frames": rgb.repeat(2, axis=0)[::2],
    }
    grow = partial(motion.growth_patterns, background=grey[0])
    contenders = {name: _alone(partial(grow, array)) for name, array in arrays.items()}
    return Race(len(rgb), contenders, threads=(1,))


def _alone(function: Callable[[], object]) -> Callable[[int], object]:
    return lambda _: function()


def foreground(inputs: Inputs, size: str) -> Race:
    video = inputs.grey(size)
    video = video[: max(2, len(video) // 3)]

    def mog2(_: int) -> object:
        subtractor = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
        return [subtractor.apply(frame) for frame in video]

    return Race(
        len(video),
        {OURS: lambda threads: motion.foreground(video, threads=threads), "MOG2": mog2},
    )


def in_bands(function: Callable[..., object], *arrays: Pixels) -> Callable[[int], object]:
    """A contender from code that has no threads of its own: each thread gets a band of rows."""

    def run(threads: int) -> object:
        if threads == 1:
            return function(*arrays)
        cv2.setNumThreads(1)
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(function, *(np.array_split(a, threads, axis=-2) for a in arrays)))

    return run


def numpy_growth_patterns(video: Pixels, background: Pixels) -> NDArray[np.bool_]:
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


def opencv_growth_patterns(video: Pixels, background: Pixels) -> NDArray[np.bool_]:
    levels = background.astype(np.float32)
    pixels, distance = np.empty((2, *levels.shape), np.float32)
    before, after = np.empty((2, *levels.shape), np.uint8)
    out = np.empty(video[1:].shape, np.bool_)
    for t, frame in enumerate(video):
        np.copyto(pixels, frame)
        cv2.absdiff(pixels, levels, distance)
        cv2.compare(distance, motion.DEFAULT_THRESHOLD, cv2.CMP_GT, after)  # type: ignore[call-overload]
        cv2.accumulateWeighted(frame, levels, motion.DEFAULT_ALPHA)
        if t > 0:
            np.greater(after, before, out=out[t - 1])
        before, after = after, before
    return out
