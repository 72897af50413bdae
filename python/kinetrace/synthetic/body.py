"""A figure's build and clothes."""

import colorsys
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

Rgb: TypeAlias = tuple[float, ...]

_SKINS = ((244, 204, 176), (226, 174, 134), (192, 136, 96), (146, 98, 66), (104, 68, 48))
_HAIRS = ((34, 28, 26), (74, 50, 34), (124, 78, 40), (176, 140, 76), (128, 126, 124))


@dataclass(frozen=True)
class Body:
    height: float  # metres
    girth: float  # this and the next three are 1 for an average figure
    legs: float
    tempo: float
    vigour: float
    skin: Rgb
    hair: Rgb
    shirt: Rgb
    trousers: Rgb
    shoes: Rgb
    long_sleeves: bool
    long_trousers: bool


def hsv(hue: float, saturation: float, value: float) -> Rgb:
    return tuple(255 * level for level in colorsys.hsv_to_rgb(hue % 1, saturation, value))


def make_body(figure: int) -> Body:
    """The same body for the same number."""
    rng = np.random.default_rng([figure, 1])
    return Body(
        height=rng.uniform(1.58, 1.92),
        girth=rng.uniform(0.88, 1.25),
        legs=rng.uniform(0.95, 1.05),
        tempo=rng.uniform(0.88, 1.12),
        vigour=rng.uniform(0.88, 1.1),
        skin=_SKINS[rng.integers(len(_SKINS))],
        hair=_HAIRS[rng.integers(len(_HAIRS))],
        # Steps of the golden ratio keep consecutive figures' shirts far apart in hue.
        shirt=hsv(0.618 * figure, rng.uniform(0.6, 0.9), rng.uniform(0.45, 0.75)),
        trousers=hsv(rng.uniform(0.55, 0.7), rng.uniform(0.1, 0.6), rng.uniform(0.18, 0.42)),
        shoes=hsv(rng.random(), 0.3, rng.uniform(0.1, 0.3)),
        long_sleeves=rng.random() < 0.5,
        long_trousers=rng.random() < 0.7,
    )
