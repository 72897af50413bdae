"""One pass of the encoder, which serves both the variables and the phases."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinetrace.hevc.encode import encode_frames, result_bytes
from kinetrace.hevc.settings import EncoderSettings
from kinetrace.measures.base import PlainMeter, WorkingSettings
from kinetrace.storage import Arrays
from kinetrace.video.clip import TimedFrame


@dataclass(frozen=True)
class CodingMeter(WorkingSettings, PlainMeter):
    name = "coding"
    version = 2
    outputs = ("times", "frame_size", "variables", "vectors", "valid", "phase_projection")

    qp: int
    search_range: int

    def __post_init__(self) -> None:
        super().__post_init__()
        EncoderSettings(self.qp, self.search_range)

    def _bytes(self, timed: TimedFrame) -> int:
        return result_bytes(timed)  # A clip's frames are not held.

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        coded = encode_frames(iter(timed), EncoderSettings(self.qp, self.search_range))
        return {
            "times": coded.times,
            "frame_size": np.array(coded.motion.frame_size),
            "variables": coded.variables,
            "vectors": coded.motion.vectors,
            "valid": coded.motion.valid,
            "phase_projection": project_phases(coded.motion.vectors[1:]),
        }


def project_phases(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """One number a frame: the blocks' phases along the video's first principal component.

    The component's loadings sum to a positive number, and the result is divided by the root of the
    number of blocks so that it does not grow with the frame.
    """
    # Adding zero turns -0.0 into 0.0, which would otherwise give a still block a phase of pi.
    dx, dy = (vectors[..., axis].reshape(len(vectors), -1) + 0.0 for axis in (0, 1))
    phases = np.arctan2(dy, dx, dtype=np.float64)
    phases -= phases.mean(axis=0)
    frames, blocks = phases.shape
    if frames < blocks:
        component = phases.T @ np.linalg.eigh(phases @ phases.T).eigenvectors[:, -1]
    else:
        component = np.linalg.eigh(phases.T @ phases).eigenvectors[:, -1]
    length = np.copysign(np.linalg.norm(component), component.sum()) or 1.0
    return np.asarray(phases @ component / (length * np.sqrt(blocks)), dtype=np.float32)
