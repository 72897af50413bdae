"""Real pictures moved in known ways, and OpenCV's DIS flow on the same 8x8 blocks."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

KINDS = ("still", "pan", "zoom", "patches", "pan+patches")
LIGHTS = ("brightness", "gain", "partial")
MAX_MOTION = 24  # pixels a frame
BLOCK = 8

Pixels = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class _Patch:
    """A rectangle cut from around `source` in another picture. Every field is (x, y)."""

    centre: Floats
    reach: Floats
    velocity: Floats
    source: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator, extent: Floats) -> Self:
        return cls(
            centre=rng.uniform(0.25, 0.75, 2) * extent,
            reach=rng.uniform(0.07, 0.2, 2) * extent[1],
            velocity=_velocity(rng),
            source=rng.uniform(0.3, 0.7, 2) * extent,
        )


def warped_scene(
    picture: Pixels,
    other: Pixels,
    kind: str,
    rng: np.random.Generator,
    *,
    size: tuple[int, int] = (240, 320),
    noise: float = 2,
    frames: int = 3,
) -> tuple[Pixels, NDArray[np.float32]]:
    """Grey frames (T, H, W) of `picture` in steady motion, and its vectors (T, H/8, W/8, 2).

    The vectors are those of `MotionField`: each block's mean (dx, dy) into the frame, and zero in
    frame 0. One to three patches of `other` move by themselves. `size` is (height, width), both
    multiples of 8, and `noise` is the deviation of Gaussian noise in grey levels.
    """
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {KINDS}, got {kind!r}")
    extent = np.array(size[::-1], float)
    # Half of the scenes have a margin from which new content enters. The rest mirror their edges.
    backdrop_extent = np.round(extent * (1 + rng.choice([0, 100]) / size[0]))
    backdrop, cloth = _resized(picture, backdrop_extent), _resized(other, extent)
    pan = _velocity(rng) if "pan" in kind else np.zeros(2)
    zoom = 1.0
    if kind == "zoom":
        at_corners = rng.choice([-1, 1]) * rng.uniform(2, MAX_MOTION)
        zoom = 1 / (1 - at_corners / np.hypot(*extent / 2))
    count = rng.integers(1, 4) if "patches" in kind else 0
    patches = [_Patch.draw(rng, extent) for _ in range(count)]

    grid = np.dstack(np.meshgrid(np.arange(size[1]), np.arange(size[0])))
    offsets = grid - extent / 2
    video = np.empty((frames, *size), np.uint8)
    truth = np.zeros((frames, size[0] // BLOCK, size[1] // BLOCK, 2), np.float32)
    for t in range(frames):
        steps = t - frames // 2
        frame = _sample(backdrop, (offsets - steps * pan) / zoom**steps + backdrop_extent / 2)
        flow = offsets * (1 - 1 / zoom) + pan
        for patch in patches:
            local = grid - (patch.centre + steps * patch.velocity)
            inside = (abs(local[..., 0]) < patch.reach[0]) & (abs(local[..., 1]) < patch.reach[1])
            frame[inside] = _sample(cloth, local + patch.source)[inside]
            flow[inside] = patch.velocity
        video[t] = np.clip(frame + rng.normal(0, noise, size), 0, 255).round()
        if t > 0:
            truth[t] = _block_means(flow)
    return video, truth


def relit(frames: Pixels, light: str, rng: np.random.Generator) -> Pixels:
    """The frames with every second one brighter or darker, and clipped to 0 and 255.

    "brightness" adds up to 8 grey levels and "gain" multiplies by up to 6%, in either direction.
    "partial" does one or the other, only in a round patch with a sharp edge.
    """
    if light not in LIGHTS:
        raise ValueError(f"light must be one of {LIGHTS}, got {light!r}")
    amount, where = rng.choice([-1, 1]) * rng.uniform(0.25, 1), np.ones(frames.shape[1:], np.bool_)
    if light == "partial":
        centre = rng.uniform(0.25, 0.75, (2, 1, 1)) * np.reshape(where.shape, (2, 1, 1))
        where = np.hypot(*np.indices(where.shape) - centre) < 0.35 * min(where.shape)
        light = rng.choice(LIGHTS[:2])
    change = 8 if light == "brightness" else 0.06 * frames[1::2]
    result = frames.copy()
    result[1::2] = (frames[1::2] + amount * where * change).round().clip(0, 255)
    return result


def dis_blocks(frames: Pixels) -> NDArray[np.float32]:
    """DIS (ultrafast) as the vectors of frames 1 onwards, (T - 1, H/8, W/8, 2)."""
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    # Backwards and negated, so that the flow lies on the later frame's blocks.
    flows = (dis.calc(after, before, None) for before, after in pairwise(frames))  # type: ignore[call-overload]
    return -np.stack([_block_means(flow) for flow in flows])


def _velocity(rng: np.random.Generator) -> Floats:
    """Any direction, and slow speeds more often than fast ones."""
    speed, angle = MAX_MOTION * rng.random() ** 1.5, rng.uniform(0, 2 * np.pi)
    return np.array([speed * np.cos(angle), speed * np.sin(angle)])


def _resized(picture: Pixels, extent: Floats) -> Floats:
    width, height = map(int, extent)
    method = cv2.INTER_AREA if len(picture) > height else cv2.INTER_CUBIC
    return cv2.resize(picture, (width, height), interpolation=method).astype(np.float32)


def _sample(picture: Floats, points: Floats) -> Floats:
    x, y = (points[..., axis].astype(np.float32) for axis in (0, 1))
    return np.asarray(cv2.remap(picture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))


def _block_means(flow: Floats) -> NDArray[np.float32]:
    rows = flow.reshape(len(flow) // BLOCK, BLOCK, -1, BLOCK, 2).mean(axis=1)
    return np.asarray(rows.mean(axis=2), np.float32)
