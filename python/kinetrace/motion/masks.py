"""Foreground masks and Growth patterns."""

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.checks import check_integer, check_threads
from kinetrace.growth_inputs import (
    DEFAULT_ALPHA,
    DEFAULT_THRESHOLD,
    check_subtraction,
    checked_masks,
    starting_levels,
)
from kinetrace.motion.background import median_background
from kinetrace.video import VideoLike, load_grey
from kinetrace.video.clip import Tensor, frames_of


def foreground(
    video: VideoLike,
    *,
    background: NDArray[np.uint8] | Tensor | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    alpha: float = DEFAULT_ALPHA,
    threads: int = 1,
) -> NDArray[np.bool_]:
    """The pixels more than `threshold` grey levels from the background, as bool (T, H, W).

    The background starts as `background`, by default `median_background(video)`, and after each
    frame moves the share `alpha` of the way towards it.
    """
    threshold, alpha = check_subtraction(threshold, alpha)
    threads = check_threads(threads)
    frames, levels = _load(video, background, threads, min_frames=1)
    out = _output(video, frames, len(frames), reuse=True)
    _core.foreground(frames, levels, threshold, alpha, out, threads)
    return out.view(np.bool_)


def growth(
    masks: NDArray[np.bool_] | Tensor, *, step: int = 1, threads: int = 1
) -> NDArray[np.bool_]:
    """The pixels that turn on, `masks[t + 1] & ~masks[t]`, as bool (T - 1, H, W).

    `step` keeps every step-th pattern: the result is that of `growth(masks)[::step]`.
    """
    step = check_integer("step", step, 1)
    threads = check_threads(threads)
    masks = checked_masks(masks)
    pixels = (masks if masks.strides[2] == 1 else np.ascontiguousarray(masks)).view(np.uint8)
    before, after = pixels[:-1:step], pixels[1::step]
    out = np.empty(before.shape, np.uint8)
    _core.growth(before, after, out, threads)
    return out.view(np.bool_)


def growth_patterns(
    video: VideoLike,
    *,
    background: NDArray[np.uint8] | Tensor | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    alpha: float = DEFAULT_ALPHA,
    step: int = 1,
    threads: int = 1,
) -> NDArray[np.bool_]:
    """`growth(foreground(video, ...), step=step)` in one pass, without storing the masks."""
    threshold, alpha = check_subtraction(threshold, alpha)
    step = check_integer("step", step, 1)
    threads = check_threads(threads)
    frames, levels = _load(video, background, threads, min_frames=2)
    step = min(step, len(frames))
    mask = np.empty(levels.shape, np.uint8)
    out = _output(video, frames, len(frames[1::step]), reuse=step == 1)
    _core.foreground(frames[:1], levels, threshold, alpha, mask[np.newaxis], threads)
    _core.growth_patterns(frames[1:], levels, mask, threshold, alpha, step, out, threads)
    return out.view(np.bool_)


def _load(
    video: VideoLike,
    background: NDArray[np.uint8] | Tensor | None,
    threads: int,
    *,
    min_frames: int,
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    frames, _ = load_grey(video, min_frames=min_frames)
    if background is None:
        background = median_background(frames, threads=threads)
    return frames, starting_levels(background, frames)


def _output(
    video: VideoLike, frames: NDArray[np.uint8], count: int, *, reuse: bool
) -> NDArray[np.uint8]:
    """Room for `count` masks. Frames that were decoded or converted for this call give theirs."""
    source = frames_of(video)
    borrowed = source is not None and np.may_share_memory(source, frames)
    if reuse and not borrowed and frames.flags.c_contiguous:
        return frames[:count]
    return np.empty((count, *frames.shape[1:]), np.uint8)
