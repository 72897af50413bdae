"""Clips of any length as windows of at most a fixed number of steps."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Steps = NDArray[Any]
"""uint8 (T, channels, side, side) for frames, or float32 (T, values) for vectors."""

_SHORTEST_SHARE = 0.6
_SHIFT = 1 / 8
_ZOOM = 1.15


class Layout(NamedTuple):
    frames: int
    """The steps in a window."""
    step: tuple[int, ...]
    """The shape of one step."""


class LazyClip(NamedTuple):
    key: str
    """A digest of the clip's content."""
    read: Callable[[], Steps]


def covering_windows(steps: Steps, frames: int) -> Iterator[Steps]:
    """The fewest windows that hold every step, evenly spread. A short clip is its own window."""
    starts = np.linspace(0, max(0, len(steps) - frames), math.ceil(len(steps) / frames))
    return (steps[start : start + frames] for start in starts.round().astype(int))


def training_window(steps: Steps, frames: int, random: np.random.Generator, augment: bool) -> Steps:
    """A window from anywhere in the clip. It is never mirrored, as labels may name a direction."""
    length = min(frames, len(steps))
    if augment:
        length = int(random.integers(math.ceil(_SHORTEST_SHARE * length), length, endpoint=True))
    start = random.integers(len(steps) - length, endpoint=True)
    window = steps[start : start + length]
    return _reframe(window, random) if augment and window.ndim == 4 else window


def _reframe(window: Steps, random: np.random.Generator) -> Steps:
    """Shifted and zoomed a little, with the edge repeated into any gap."""
    side = window.shape[-1]
    zoom = _ZOOM ** random.uniform(-1, 1)
    for axis in (2, 3):
        centre = (side - 1) / 2 + side * random.uniform(-_SHIFT, _SHIFT)
        sources = centre + zoom * (np.arange(side) - (side - 1) / 2)
        window = window.take(sources.round().astype(int), axis=axis, mode="clip")
    return window


def padded(windows: Sequence[Steps], frames: int) -> tuple[Steps, NDArray[np.int64]]:
    """One array of (windows, frames, ...) with zeros after each window's end, and the lengths."""
    batch = np.zeros((len(windows), frames, *windows[0].shape[1:]), windows[0].dtype)
    for row, window in zip(batch, windows, strict=True):
        row[: len(window)] = window
    return batch, np.array([len(window) for window in windows], np.int64)
