"""All that the `motion` features need of a clip's pixels, from one pass of the decoder."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.measures.growth import GrowthMeter

LEAST_FITTED_SIZE = 144
"""Training enlarges smaller clips to this working size, so that a person spans several blocks."""


@dataclass(frozen=True)
class MotionMeter(GrowthMeter):
    """Per frame, less the first and any repeats: block vectors in 1/32 pixel, the camera's affine
    motion, edge histograms, the time, and the seconds since the frame before."""

    name = "motion"
    version = 3
    outputs = ("times", "elapsed", "frame_size", "vectors", "camera", "edges", "templates", "moves")


def pack_vectors(vectors: NDArray[np.float32]) -> NDArray[np.int16]:
    """Vectors from elsewhere, in the units of `MotionMeter`."""
    units = vectors * _core.UNITS_PER_PIXEL
    return np.asarray(units.round(out=units).clip(-32767, 32767, out=units), np.int16)


def find_repeats(vectors: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The frames that `MotionMeter` would take as repeats, as they move far less than others."""
    amounts = np.abs(vectors).reshape(len(vectors), -1).sum(axis=1)
    return np.array(_core.brief_repeats(amounts.tolist()), np.bool_)
