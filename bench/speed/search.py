"""The block search beside DIS: its speed, and its error on known motion and light."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from tests.support.warps import KINDS, LIGHTS, dis_blocks, relit, warped_scene

import kinetrace
from kinetrace.video.clip import Pixels

from ..data import data_files
from ..results import Row
from .inputs import SIZES, Inputs, jhmdb_clips, phone_frames
from .timing import OURS, Race, with_avx2

_NOISE = (1, 2, 3, 5)
_SEED = 1
# Kinds of motion, each with a way in which the light changes from one frame to the next.
_RELIT = [*(("still", light) for light in LIGHTS), ("pan", "gain"), ("pan+patches", "partial")]


def speed(inputs: Inputs, size: str) -> Race:
    video = inputs.grey(size)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def dis(_: int) -> None:
        for before, after in pairwise(video):
            flow.calc(after, before, None)  # type: ignore[call-overload]

    ours = with_avx2(OURS, lambda threads: kinetrace.estimate_motion(video, threads=threads))
    return Race(len(video), {**ours, "DIS": dis})


def error(inputs: Inputs) -> list[Row]:
    """The mean end-point error in pixels, over every block, for each size and kind of scene."""
    return _errors(inputs, [(kind, None) for kind in KINDS]) + _errors(inputs, _RELIT)


def _errors(inputs: Inputs, cases: Sequence[tuple[str, str | None]]) -> list[Row]:
    rng, rows = np.random.default_rng(_SEED), []
    for size, count in inputs.plan.scenes.items():
        pictures = _pictures(size, count)
        for kind, change in cases:
            errors: dict[str, list[float]] = {OURS: [], "DIS": []}
            for i, picture in enumerate(pictures):
                noise = _NOISE[i % len(_NOISE)]
                frames, truth = warped_scene(
                    picture, pictures[i - 1], kind, rng, size=SIZES[size], noise=noise, frames=3
                )
                if change:
                    frames = relit(frames, change, rng)
                ours = kinetrace.estimate_motion(frames).vectors[1:]
                for name, vectors in ((OURS, ours), ("DIS", dis_blocks(frames))):
                    errors[name].append(np.linalg.norm(vectors - truth[1:], axis=-1).mean())
            means = {name: float(np.mean(values)) for name, values in errors.items()}
            label = f"{kind}, {change}" if change else kind
            rows.append(
                {"size": size, "kind": label, "light": change, "scenes": count, "error": means}
            )
    return rows


def _pictures(size: str, count: int) -> list[Pixels]:
    if size == "320x240":
        return _middle_frames(count)
    # There is no 1080p footage with detail in it: enlarged pictures are soft, and mosaics sharp.
    tiles, phone = _middle_frames(60), phone_frames(60, "gray")
    first, second = (np.block([tiles[i + row :: 10] for row in range(5)]) for i in (0, 5))
    small = [
        next(kinetrace.iter_frames(data_files(pattern)[0]))
        for pattern in ("hevc/paris-ra-wpp.bin", "masks/CAVIAR2.mp4")
    ]
    return [phone[0], first, phone[-1], second, *small][:count]


def _middle_frames(count: int) -> list[Pixels]:
    videos = (kinetrace.read_frames(clip) for clip in jhmdb_clips(count))
    return [video[len(video) // 2].copy() for video in videos]
