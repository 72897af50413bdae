"""What a model finds in one clip. Each kind of result is computed when it is first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import InputError
from kinetrace.hevc import EncoderSettings, encode_features
from kinetrace.lazy import lazy_property
from kinetrace.measures.base import DEFAULT_RATE, DEFAULT_SIZE
from kinetrace.measures.coding import CodingMeter
from kinetrace.measures.growth import GrowthMeter
from kinetrace.motion import (
    DEFAULT_ALPHA,
    DEFAULT_THRESHOLD,
    estimate_motion,
    foreground,
    median_background,
)
from kinetrace.results import CodingFeatures, MotionField
from kinetrace.video.clip import Pixels, TimedFrame

_DEFAULTS: dict[str, Any] = {
    "size": DEFAULT_SIZE,
    "fps": DEFAULT_RATE,
    "threshold": DEFAULT_THRESHOLD,
    "alpha": DEFAULT_ALPHA,
    "qp": EncoderSettings.qp,
    "search_range": EncoderSettings.search_range,
}


@dataclass(frozen=True)
class Settings:
    growth: GrowthMeter
    coding: CodingMeter

    @classmethod
    def parse(cls, settings: Mapping[str, object] | None) -> Self:
        given: dict[str, Any] = {**_DEFAULTS, **(settings or {})}
        if unknown := given.keys() - _DEFAULTS:
            raise InputError(
                f"there is no setting {min(unknown)!r}; the settings are {', '.join(_DEFAULTS)}"
            )
        size, fps = given["size"], given["fps"]
        return cls(
            GrowthMeter(size, fps, given["threshold"], given["alpha"]),
            CodingMeter(size, fps, given["qp"], given["search_range"]),
        )


class Analysis:
    """The background is the whole clip's. The rest never looks ahead, so it stops at `last`."""

    def __init__(self, clip: list[TimedFrame], settings: Settings, last: int) -> None:
        frames = np.stack([frame for _, frame in clip])
        self.background: Pixels = median_background(frames)
        self.frames = frames[: max(last + 1, 2)]
        self._settings = settings

    @lazy_property
    def masks(self) -> NDArray[np.bool_]:
        wanted = self._settings.growth
        return foreground(
            self.frames, background=self.background, threshold=wanted.threshold, alpha=wanted.alpha
        )

    @lazy_property
    def motion(self) -> MotionField:
        return estimate_motion(self.frames)

    @lazy_property
    def coding(self) -> CodingFeatures:
        wanted = self._settings.coding
        return encode_features(self.frames, qp=wanted.qp, search_range=wanted.search_range)
