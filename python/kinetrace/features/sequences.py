"""Clips as sequences with a step a frame, which the networks read from disk."""

import hashlib
import math
from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_integer
from kinetrace.extraction import CacheSetting, ClusterSetting, Extractor, Record
from kinetrace.extraction.stored import StoredRecord
from kinetrace.features.base import Features, Needs, Videos
from kinetrace.hevc import VARIABLE_NAMES
from kinetrace.measures.base import DEFAULT_RATE, DEFAULT_SIZE
from kinetrace.measures.coding import CodingMeter
from kinetrace.measures.sequences import GrowthFramesMeter, RgbFramesMeter
from kinetrace.motion import DEFAULT_ALPHA, DEFAULT_THRESHOLD
from kinetrace.neural.recipes import FRAME_NETWORKS, VECTOR_NETWORKS
from kinetrace.neural.windows import Layout, StoredClip

MAX_FRAMES = 512

_PAPER_FRAMES, _PAPER_SIDE = 71, 64


class SequenceFeatures(Features):
    """`frames` is the most steps that a network sees at once. It is no part of the cache's key."""

    version = 1
    reads_from_disk = True
    _array: ClassVar[str]
    """The extractor's output that the steps are made from."""
    frames: int

    @abstractmethod
    def _extractor(self) -> Extractor: ...

    @abstractmethod
    def _step_shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def _steps(self, array: NDArray[Any]) -> NDArray[Any]: ...

    def check_settings(self) -> None:
        check_integer("frames", self.frames, 2, MAX_FRAMES)
        self._extractor()

    def _needs(self) -> Needs:
        return {self._extractor(): [self._array]}

    def layout(self) -> Layout:
        return Layout(int(self.frames), self._step_shape())

    def feature_count(self) -> int:
        return int(self.frames) * math.prod(self._step_shape())

    def clips(self, videos: Videos) -> list[StoredClip]:
        """Raises the error of the first video that cannot be used."""
        return [self._clip(record) for record in self.records(videos)]

    def _clip(self, record: Record) -> StoredClip:
        if isinstance(record, StoredRecord):
            load = partial(record.load, self._array)
            return StoredClip(record.key, lambda: self._steps(load()[self._array]))
        array = np.ascontiguousarray(record.arrays[self._array])
        return StoredClip(hashlib.sha256(array.data).hexdigest(), partial(self._steps, array))


class GrowthSequence(SequenceFeatures):
    """Growth patterns, shrunk to `side` by `side` so that thin movement survives."""

    classifiers = FRAME_NETWORKS
    _array = "packed_patterns"

    def __init__(
        self,
        *,
        frames: int = _PAPER_FRAMES,
        side: int = _PAPER_SIDE,
        size: int | None = DEFAULT_SIZE,
        fps: float | None = DEFAULT_RATE,
        threshold: float = DEFAULT_THRESHOLD,
        alpha: float = DEFAULT_ALPHA,
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.frames = frames
        self.side = side
        self.size = size
        self.fps = fps
        self.threshold = threshold
        self.alpha = alpha
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def _extractor(self) -> Extractor:
        return GrowthFramesMeter(**self._plain("size", "fps", "threshold", "alpha", "side"))

    def _step_shape(self) -> tuple[int, ...]:
        return 1, int(self.side), int(self.side)

    def _steps(self, array: NDArray[Any]) -> NDArray[np.uint8]:
        return np.unpackbits(array[:, np.newaxis], axis=-1, count=self.side) * np.uint8(255)


class RgbSequence(SequenceFeatures):
    """The frames themselves at `side` by `side`: the Growth paper's baseline."""

    classifiers = FRAME_NETWORKS
    _array = "frames"

    def __init__(
        self,
        *,
        frames: int = _PAPER_FRAMES,
        side: int = _PAPER_SIDE,
        fps: float | None = DEFAULT_RATE,
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.frames = frames
        self.side = side
        self.fps = fps
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def _extractor(self) -> Extractor:
        return RgbFramesMeter(**self._plain("fps", "side"))

    def _step_shape(self) -> tuple[int, ...]:
        return 3, int(self.side), int(self.side)

    def _steps(self, array: NDArray[Any]) -> NDArray[np.uint8]:
        return array.transpose(0, 3, 1, 2)


class _CodingSequence(SequenceFeatures):
    classifiers = VECTOR_NETWORKS

    def __init__(
        self,
        *,
        frames: int = 128,
        size: int | None = DEFAULT_SIZE,
        fps: float | None = DEFAULT_RATE,
        qp: int = 22,
        search_range: int = 32,
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.frames = frames
        self.size = size
        self.fps = fps
        self.qp = qp
        self.search_range = search_range
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def _extractor(self) -> Extractor:
        return CodingMeter(**self._plain("size", "fps", "qp", "search_range"))


class HevcSequence(_CodingSequence):
    """The 67 variables of each predicted frame."""

    _array = "variables"

    def _step_shape(self) -> tuple[int, ...]:
        return (len(VARIABLE_NAMES),)

    def _steps(self, array: NDArray[Any]) -> NDArray[np.float32]:
        return array[1:].astype(np.float32)


class PhaseSequence(_CodingSequence):
    """Every block's phase in each predicted frame, on the grid of blocks that a 4:3 frame has."""

    _array = "vectors"

    def _grid(self) -> tuple[int, int]:
        size = self.size or DEFAULT_SIZE
        return math.ceil(size / 8), math.ceil(size / 6)

    def _step_shape(self) -> tuple[int, ...]:
        return (math.prod(self._grid()),)

    def _steps(self, array: NDArray[Any]) -> NDArray[np.float32]:
        vectors = array[1:]
        for axis, count in enumerate(self._grid(), start=1):
            nearest = (2 * np.arange(count) + 1) * vectors.shape[axis] // (2 * count)
            vectors = vectors.take(nearest, axis=axis)
        # Adding zero turns -0.0 into 0.0, which would otherwise give a still block a phase of pi.
        phases = np.arctan2(vectors[..., 1] + 0.0, vectors[..., 0] + 0.0)
        return np.asarray(phases.reshape(len(vectors), -1), np.float32)
