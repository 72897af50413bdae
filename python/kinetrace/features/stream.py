"""Features of what a compressed file stores, for which no frame is searched or encoded."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.extraction import CacheSetting, ClusterSetting
from kinetrace.features.base import Needs
from kinetrace.features.motion import MotionFeatures
from kinetrace.features.transformer import Part, Table, VideoTransformer
from kinetrace.hevc import VARIABLE_NAMES
from kinetrace.measures.base import DEFAULT_RATE, DEFAULT_SIZE
from kinetrace.measures.stream import StreamExtractor, StreamVariablesExtractor
from kinetrace.storage import Arrays

# Variables 24 to 31 need the source's pixels.
_PARSED = [index for index in range(len(VARIABLE_NAMES)) if not 23 <= index < 31]
_PARSED_NAMES = [VARIABLE_NAMES[index] for index in _PARSED]


class StreamMotion(MotionFeatures):
    """The channels of `MotionFeatures` that need no pixels, on the vectors of `stream_motion`."""

    CHANNELS: ClassVar[tuple[str, ...]] = ("flow", "boundaries", "trajectories")
    version = 1

    def __init__(
        self,
        *,
        size: int | None = DEFAULT_SIZE,
        fps: float | None = DEFAULT_RATE,
        channels: Sequence[str] = CHANNELS,
        seed: int = 0,
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.size = size
        self.fps = fps
        self.channels = channels
        self.seed = seed
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def _needs(self) -> Needs:
        return {StreamExtractor(**self._plain("size", "fps")): StreamExtractor.outputs}

    def _exported(self, arrays: Arrays) -> Arrays:
        vectors = arrays["vectors"].reshape(*arrays["vectors"].shape[:2], -1, 2)
        return {**arrays, "vectors": vectors / np.float32(_core.UNITS_PER_PIXEL)}


class StreamVariables(VideoTransformer):
    """The mean and standard deviation, over an HEVC file's predicted frames, of the 59 variables
    that `stream_features` finds in it."""

    classifiers = ("forest",)
    version = 1

    def __init__(
        self,
        *,
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def _needs(self) -> Needs:
        return {StreamVariablesExtractor(): ["frame_types", "variables"]}

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        predicted = arrays["variables"][arrays["frame_types"] != ord("I")][:, _PARSED]
        return np.concatenate([predicted.mean(axis=0), predicted.std(axis=0)])

    def _parts(self) -> list[Part]:
        names = [f"{stat}({name})" for stat in ("mean", "std") for name in _PARSED_NAMES]
        return [Part("stream-variables", names)]

    def _exported(self, arrays: Arrays) -> Arrays:
        variables = arrays["variables"][:, _PARSED]
        types = arrays["frame_types"].view("S1").astype(str)
        return {
            **arrays,
            "frame_types": types,
            "variables": variables,
            "names": np.array(_PARSED_NAMES),
        }

    def _table(self, arrays: Arrays) -> Table:
        rows = np.column_stack([arrays["times"], arrays["variables"][:, _PARSED]])
        return ["time", *_PARSED_NAMES], rows
