"""All that the `motion` features need of a clip's pixels, from one pass of the decoder."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.measures.growth import GrowthMeter, Layers
from kinetrace.measures.masks import into_foreground, stack_pictures, steady_exposure
from kinetrace.measures.templates import person_templates
from kinetrace.motion import estimate_motion
from kinetrace.motion.movement import anything_moves
from kinetrace.storage import Arrays
from kinetrace.video.clip import TimedFrame

# A frame is a repeat if it moves less than this share of the frames shortly before and after it.
_REPEAT_SHARE = 0.15
_REPEAT_REACH = 5  # enough for 5 frames a second stored as 30


@dataclass(frozen=True)
class MotionMeter(GrowthMeter):
    """Per frame, less the first and any repeats: block vectors in 1/32 pixel, the camera's affine
    motion, edge histograms, the time, and the seconds since the frame before."""

    name = "motion"
    version = 2
    outputs = ("times", "elapsed", "frame_size", "vectors", "camera", "edges", "templates", "moves")

    def layers(self, start: float = -math.inf, end: float = math.inf) -> Layers:
        layers = super().layers(start, end)
        return replace(layers, vectors=estimate_motion(layers.frames).vectors)

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        frames, times = stack_pictures(timed)
        steady_exposure(frames)
        vectors = estimate_motion(frames).vectors
        kept = np.concatenate([[True], ~find_repeats(vectors[1:])])
        if not kept.all():
            for place, source in enumerate(np.flatnonzero(kept)):  # with no second copy of them
                frames[place] = frames[source]
            frames, times, vectors = frames[: kept.sum()], times[kept], vectors[kept]
        rows = vectors[1:].reshape(len(vectors) - 1, vectors.shape[1], -1)
        arrays = {
            "times": times[1:],
            "elapsed": np.diff(times),
            "frame_size": np.array(frames.shape[1:]),
            "vectors": pack_vectors(rows),
            "camera": _core.fit_cameras(rows),
            "edges": _core.edge_histograms(frames[1:]),
            "moves": np.array(anything_moves(zip(times, frames, strict=True))),
        }
        masks = into_foreground(frames, self.threshold, self.alpha)
        return arrays | {"templates": person_templates(masks, None, times)}


def pack_vectors(vectors: NDArray[np.float32]) -> NDArray[np.int16]:
    units = vectors * _core.UNITS_PER_PIXEL
    return np.asarray(units.round(out=units).clip(-32767, 32767, out=units), np.int16)


def find_repeats(vectors: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The frames that show the picture before them again, as raising a frame rate makes them do.

    They are told from a still scene by the motion on both sides of them.
    """
    amount = np.abs(vectors).reshape(len(vectors), -1).sum(axis=1)
    padded = np.pad(amount, _REPEAT_REACH, mode="reflect")
    peaks = sliding_window_view(padded, _REPEAT_REACH).max(axis=1)
    around = np.minimum(peaks[: len(amount)], peaks[_REPEAT_REACH + 1 :])
    return np.asarray(amount < _REPEAT_SHARE * around)
