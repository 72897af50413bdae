"""A figure: its build and clothes, and the rounded limbs that a pose gives it in space."""

import colorsys
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from kinetrace.synthetic.actions import Angle, Floats, Pose

Rgb: TypeAlias = tuple[float, ...]

_SKINS = ((244, 204, 176), (226, 174, 134), (192, 136, 96), (146, 98, 66), (104, 68, 48))
_HAIRS = ((34, 28, 26), (74, 50, 34), (124, 78, 40), (176, 140, 76), (128, 126, 124))

_SIDES = np.array([1.0, -1.0])
_FORWARD, _UP, _LEFT = np.eye(3)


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


@dataclass(frozen=True)
class Limb:
    """A tapered capsule. Its ends are (T, 3) metres: forward, up and to the figure's left."""

    start: Floats
    end: Floats
    radii: tuple[float, float]
    color: Rgb


@dataclass(frozen=True)
class Figure:
    """Each list of limbs is in the order that they cover each other."""

    pelvis: Limb
    trunk: list[Limb]
    legs: list[list[Limb]]
    arms: list[list[Limb]]


def build_figure(body: Body, pose: Pose, frames: int, planted: bool) -> Figure:
    """A `planted` figure keeps its feet in place. Any other keeps its hips there."""

    def bone(angles: tuple[Angle, Angle], length: float) -> Floats:
        swing, spread = (np.radians(np.broadcast_to(angle, (frames, 2))) for angle in angles)
        level = np.cos(swing)
        direction = [np.sin(swing), -level * np.cos(spread), level * np.sin(spread) * _SIDES]
        return length * np.stack(direction, axis=-1, dtype=np.float64)

    # Joints are (T, 2, 3), left then right, in body heights.
    girth, outward = body.girth, _SIDES[:, None] * _LEFT
    spine = -bone((-pose.lean, 0), 1)
    gaze = -bone((-0.4 * pose.lean, 0), 1)
    hip = np.zeros((frames, 2, 3)) + 0.04 * girth * outward
    knee = hip + bone(pose.thigh, 0.24 * body.legs)
    ankle = knee + bone(pose.shin, 0.24 * body.legs)
    toe = ankle + bone((90 + np.minimum(pose.shin[0] + 25, 0), 0), 0.07) + 0.012 * outward
    chest = 0.25 / body.legs * spine
    shoulder = chest + 0.025 * spine + (0.045 + 0.045 * girth) * outward
    elbow = shoulder + bone(pose.upper_arm, 0.165)
    wrist = elbow + bone(pose.forearm, 0.14)
    fingers = wrist + bone(pose.forearm, 0.035)
    head = chest + 0.145 * gaze

    lowest = np.minimum(ankle, toe)[..., 1].min(axis=1, keepdims=True)
    shift = (0.022 + pose.hop - lowest) * _UP
    if planted:
        shift -= ankle.mean(axis=1) * _FORWARD

    def limb(side: int, start: Floats, end: Floats, near: float, far: float, color: Rgb) -> Limb:
        a, b = ((joint[:, side] + shift) * body.height for joint in (start, end))
        return Limb(a, b, (near * body.height, far * body.height), color)

    waist, ribs = 0.05 * spine + 0.7 * hip, chest + 0.9 * hip
    face = head + 0.012 * _FORWARD - 0.012 * gaze
    pelvis = limb(0, hip, hip[:, ::-1], 0.05 * girth, 0.05 * girth, body.trousers)
    trunk = [
        limb(0, chest, head, 0.026, 0.023, body.skin),
        limb(0, waist, ribs, 0.052 * girth, 0.058 * girth, body.shirt),
        limb(1, waist, ribs, 0.052 * girth, 0.058 * girth, body.shirt),
        limb(0, 0.06 * spine, chest, 0.06 * girth, 0.064 * girth, body.shirt),
        limb(0, head, head + 0.012 * gaze, 0.053, 0.055, body.hair),
        limb(0, face, face - 0.016 * gaze, 0.045, 0.04, body.skin),
    ]
    calf = body.trousers if body.long_trousers else body.skin
    cuff = body.shirt if body.long_sleeves else body.skin
    legs = [
        [
            limb(side, knee, ankle, 0.035 * girth, 0.023, calf),
            limb(side, ankle, toe, 0.024, 0.018, body.shoes),
            limb(side, hip, knee, 0.05 * girth, 0.036 * girth, body.trousers),
        ]
        for side in (0, 1)
    ]
    arms = [
        [
            limb(side, shoulder, elbow, 0.033 * girth, 0.026 * girth, body.shirt),
            limb(side, elbow, wrist, 0.024 * girth, 0.018, cuff),
            limb(side, wrist, fingers, 0.019, 0.021, body.skin),
        ]
        for side in (0, 1)
    ]
    return Figure(pelvis, trunk, legs, arms)
