"""Each action as joint angles over its cycle."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Angle: TypeAlias = Floats | float

# Limb angles are (T, 2), left then right. Phases are (T, 1), in radians.
_OPPOSED = np.array([0, np.pi])
_RIGHT = np.array([0.0, 1.0])


@dataclass(frozen=True)
class Pose:
    """Each bone's (swing forward, spread outward), in degrees from hanging straight down."""

    thigh: tuple[Angle, Angle] = (2, 5)
    shin: tuple[Angle, Angle] = (-2, 3)
    upper_arm: tuple[Angle, Angle] = (0, 9)
    forearm: tuple[Angle, Angle] = (12, 5)
    lean: Angle = 0
    hop: Angle = 0  # of the lower foot above the ground, in body heights


@dataclass(frozen=True)
class Action:
    pose: Callable[[Floats, float], Pose]  # from the phase and the figure's vigour
    cycles_per_second: float
    stride: float  # body heights travelled in a cycle
    turn: tuple[float, float]  # the range of headings, in degrees from facing the camera


def _walk(phase: Floats, vigour: float) -> Pose:
    phase = phase + _OPPOSED
    thigh = 7 + 22 * vigour * np.sin(phase)
    knee = 6 + 52 * np.maximum(np.cos(phase + 0.45), 0) ** 2
    arm = -22 * vigour * np.sin(phase)
    return Pose((thigh, 1), (thigh - knee, 0), (arm, 7), (1.3 * arm + 18, 3), lean=3)


def _run(phase: Floats, vigour: float) -> Pose:
    hop = 0.02 * (1 - np.cos(2 * phase - 0.6))
    phase = phase + _OPPOSED
    thigh = 14 + 36 * vigour * np.sin(phase)
    knee = 58 + 44 * np.cos(phase + 0.35)
    arm = -12 - 38 * vigour * np.sin(phase)
    return Pose((thigh, 1), (thigh - knee, 0), (arm, 10), (arm + 95, -8), lean=11, hop=hop)


def _wave(phase: Floats, vigour: float) -> Pose:
    sway = vigour * np.sin(phase)
    return Pose(
        upper_arm=(8 * _RIGHT, 9 + (112 + 16 * sway) * _RIGHT),
        forearm=(10, 5 + (158 + 40 * sway) * _RIGHT),
    )


def _jumping_jacks(phase: Floats, vigour: float) -> Pose:
    wide = (1 - np.cos(phase)) / 2
    air = np.sin(phase) ** 2
    bend, legs = 12 * (1 - air), 1 + 20 * vigour * wide
    arms = 10 + 142 * wide
    return Pose((bend, legs), (-bend, legs), (5, arms), (8, 1.2 * arms), hop=0.045 * vigour * air)


def _squat(phase: Floats, vigour: float) -> Pose:
    low = vigour * (1 - np.cos(phase)) / 2
    return Pose(
        thigh=(3 + 76 * low, 7 + 14 * low),
        shin=(-3 - 34 * low, 3),
        upper_arm=(10 + 70 * low, 8),
        forearm=(22 + 68 * low, 3),
        lean=34 * low,
    )


def _punch(phase: Floats, vigour: float) -> Pose:
    reach = np.maximum(np.sin(phase + _OPPOSED), 0) ** 1.5
    return Pose(
        thigh=(np.array([22.0, -8.0]), 6),
        shin=(np.array([2.0, -22.0]), 4),
        upper_arm=(22 + 68 * reach, 12),
        forearm=(148 - 55 * reach, 10),
        lean=4 + 7 * vigour * reach.sum(axis=1, keepdims=True),
    )


REPERTOIRE = {
    "jumping_jacks": Action(_jumping_jacks, 1.0, 0, (0, 30)),
    "punch": Action(_punch, 1.1, 0, (55, 95)),
    "run": Action(_run, 1.3, 1.0, (70, 110)),
    "squat": Action(_squat, 0.6, 0, (35, 90)),
    "walk": Action(_walk, 0.9, 0.72, (65, 115)),
    "wave": Action(_wave, 1.5, 0, (0, 30)),
}
ACTIONS = tuple(REPERTOIRE)


def find_action(name: str) -> Action:
    if name not in ACTIONS:
        raise InputError(f"unknown action {name!r}; the actions are {', '.join(ACTIONS)}")
    return REPERTOIRE[name]
