"""The Growth paper's patterns, summarised around the person."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.extraction import CacheSetting, ClusterSetting
from kinetrace.features.base import Needs
from kinetrace.features.transformer import Part, VideoTransformer
from kinetrace.measures.base import DEFAULT_RATE, DEFAULT_SIZE
from kinetrace.measures.growth import GrowthMeter
from kinetrace.measures.templates import TEMPLATE_NAMES
from kinetrace.motion import DEFAULT_ALPHA, DEFAULT_THRESHOLD
from kinetrace.storage import Arrays


class GrowthTemplates(VideoTransformer):
    """The foreground and its Growth in a 16x16 square that follows the person: their mean and
    deviation over time, and how the person travels. For one person before a fixed camera."""

    classifiers = ("linear", "forest")
    version = 1
    rate_allowance = 0.4

    def __init__(
        self,
        *,
        size: int | None = DEFAULT_SIZE,
        fps: float | None = DEFAULT_RATE,
        threshold: float = DEFAULT_THRESHOLD,
        alpha: float = DEFAULT_ALPHA,
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.size = size
        self.fps = fps
        self.threshold = threshold
        self.alpha = alpha
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def _needs(self) -> Needs:
        return {GrowthMeter(**self.settings()): ["templates"]}

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        return arrays["templates"]

    def _parts(self) -> list[Part]:
        return [Part("growth", TEMPLATE_NAMES)]

    def _exported(self, arrays: Arrays) -> Arrays:
        _, width = arrays["frame_size"]
        patterns = np.unpackbits(arrays["packed_patterns"], axis=-1, count=width).view(np.bool_)
        return {"times": arrays["times"], "patterns": patterns}
