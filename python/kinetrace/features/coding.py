"""The HEVC paper's features: summaries of the encoder's variables and of its vectors' phases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.extraction import CacheSetting, ClusterSetting
from kinetrace.features.base import Needs
from kinetrace.features.transformer import Part, Table, VideoTransformer
from kinetrace.hevc import VARIABLE_NAMES
from kinetrace.measures.base import DEFAULT_RATE, DEFAULT_SIZE
from kinetrace.measures.coding import CodingMeter
from kinetrace.storage import Arrays

PHASE_SAMPLES = 48

_VARIABLE_COLUMNS = [f"{stat}({name})" for stat in ("mean", "std") for name in VARIABLE_NAMES]
_PHASE_COLUMNS = [f"phase_{index:02}" for index in range(PHASE_SAMPLES)]


class _CodingTransformer(VideoTransformer):
    classifiers = ("forest",)
    version = 1

    def __init__(
        self,
        *,
        size: int | None = DEFAULT_SIZE,
        fps: float | None = DEFAULT_RATE,
        qp: int = 22,
        search_range: int = 32,
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.size = size
        self.fps = fps
        self.qp = qp
        self.search_range = search_range
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def _needs(self) -> Needs:
        return {CodingMeter(**self.settings()): ["variables", "phase_projection"]}

    def _exported(self, arrays: Arrays) -> Arrays:
        return {**arrays, "names": np.array(VARIABLE_NAMES)}


class HevcVariables(_CodingTransformer):
    """The mean and standard deviation of each of the 67 variables over the predicted frames."""

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        return _summarise_variables(arrays)

    def _parts(self) -> list[Part]:
        return [Part("hevc", _VARIABLE_COLUMNS)]

    def _table(self, arrays: Arrays) -> Table:
        return ["time", *VARIABLE_NAMES], np.column_stack([arrays["times"], arrays["variables"]])


class MotionPhases(_CodingTransformer):
    """The vectors' phases, projected to one number a frame and resampled to 48 numbers."""

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        return _resample_phases(arrays)

    def _parts(self) -> list[Part]:
        return [Part("phases", _PHASE_COLUMNS)]

    def _table(self, arrays: Arrays) -> Table:
        rows = np.column_stack([arrays["times"][1:], arrays["phase_projection"]])
        return ["time", "phase_projection"], rows


class HevcAndPhases(_CodingTransformer):
    """`HevcVariables` and `MotionPhases` side by side, from one pass of the encoder."""

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        return np.concatenate([_summarise_variables(arrays), _resample_phases(arrays)])

    def _parts(self) -> list[Part]:
        return [Part("hevc+phases", _VARIABLE_COLUMNS + _PHASE_COLUMNS)]


def _summarise_variables(arrays: Arrays) -> NDArray[np.floating[Any]]:
    predicted = arrays["variables"][1:].astype(np.float64)
    return np.concatenate([predicted.mean(axis=0), predicted.std(axis=0)])


def _resample_phases(arrays: Arrays) -> NDArray[np.floating[Any]]:
    projection = arrays["phase_projection"]
    positions = np.linspace(0, len(projection) - 1, PHASE_SAMPLES)
    return np.interp(positions, np.arange(len(projection)), projection)
