"""The Growth paper's patterns, summarised around the person."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.extraction import CacheSetting
from kinetrace.extraction.growth import GrowthExtractor
from kinetrace.extraction.templates import TEMPLATE_NAMES
from kinetrace.extraction.working import DEFAULT_RATE, DEFAULT_SIZE
from kinetrace.features.base import VideoTransformer
from kinetrace.storage import Arrays


class GrowthTemplates(VideoTransformer):
    """The foreground and its Growth in a 16x16 square that follows the person: their mean and
    deviation over time, and how the person travels. For one person before a fixed camera."""

    classifiers = ("linear", "forest")
    version = 1
    _needs = ("templates",)

    def __init__(
        self,
        *,
        size: int | None = DEFAULT_SIZE,
        fps: float | None = DEFAULT_RATE,
        threshold: float = 25.0,
        alpha: float = 0.001,
        jobs: int | None = None,
        cache: CacheSetting = True,
    ) -> None:
        self.size = size
        self.fps = fps
        self.threshold = threshold
        self.alpha = alpha
        self.jobs = jobs
        self.cache = cache

    def _extractor(self) -> GrowthExtractor:
        return GrowthExtractor(**self.settings())

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        return arrays["templates"]

    def _names(self) -> list[str]:
        return TEMPLATE_NAMES

    def _exported(self, arrays: Arrays) -> Arrays:
        _, width = arrays["frame_size"]
        patterns = np.unpackbits(arrays["packed_patterns"], axis=-1, count=width).view(np.bool_)
        return {"times": arrays["times"], "patterns": patterns}
