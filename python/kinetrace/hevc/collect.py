"""The core's per-frame results, gathered into `CodingFeatures`."""

import numpy as np

from kinetrace import _core
from kinetrace.results import CodingFeatures, MotionField

VARIABLE_NAMES: tuple[str, ...] = tuple(_core.hevc_variable_names())


def collect(
    frames: "list[_core.CodedFrame]", times: list[float], frame_size: tuple[int, int]
) -> CodingFeatures:
    seconds = np.array(times, dtype=np.float64)
    motion = MotionField(
        vectors=np.array([frame["vectors"] for frame in frames]),
        valid=np.array([frame["valid"] for frame in frames]),
        times=seconds,
        frame_size=frame_size,
    )
    return CodingFeatures(
        variables=np.array([frame["variables"] for frame in frames]),
        names=VARIABLE_NAMES,
        motion=motion,
        times=seconds,
        frame_types=np.array([frame["type"] for frame in frames]),
        qp=np.array([frame["qp"] for frame in frames], dtype=np.int64),
        bits=np.array([frame["bits"] for frame in frames], dtype=np.int64),
        depth=np.array([frame["depth"] for frame in frames]),
        intra=np.array([frame["intra"] for frame in frames]),
        skip=np.array([frame["skip"] for frame in frames]),
    )
