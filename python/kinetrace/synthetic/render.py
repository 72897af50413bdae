"""One clip: a figure, an action and a scene put together."""

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import InputError
from kinetrace.synthetic.actions import find_action
from kinetrace.synthetic.body import make_body
from kinetrace.synthetic.draw import TILT, Placement, draw_figure
from kinetrace.synthetic.scene import SensorNoise, make_scene
from kinetrace.synthetic.skeleton import build_figure
from kinetrace.video.clip import DEFAULT_FPS, checked_fps, checked_size

SIZE = (120, 160)
FRAMES = 50


def render_clip(
    action: str,
    figure: int,
    *,
    seed: int = 0,
    take: int = 0,
    size: tuple[int, int] = SIZE,
    frames: int = FRAMES,
    fps: float = DEFAULT_FPS,
) -> NDArray[np.uint8]:
    """A figure doing one of `ACTIONS` before a fixed camera, as uint8 (T, H, W, 3).

    `figure` alone fixes the body and clothes. Scene, place, heading, pace and noise also vary
    with `seed` and `take`. A figure that travels passes the middle halfway through the clip.
    """
    motion = find_action(action)
    if min(figure, seed, take) < 0 or frames < 1:
        raise InputError("figure, seed and take must be 0 or more, and frames 1 or more")
    height, width = size = checked_size(size)
    rng = np.random.default_rng([seed, figure, take, *action.encode()])
    body = make_body(figure)

    seconds = (np.arange(frames)[:, None] - (frames - 1) / 2) / checked_fps(fps)
    cycles = seconds * motion.cycles_per_second * body.tempo * rng.uniform(0.9, 1.1)
    vigour = body.vigour * rng.uniform(0.94, 1.06)
    pose = motion.pose(2 * np.pi * (cycles + rng.random()), vigour)

    heading = float(np.radians(rng.uniform(*motion.turn)) * rng.choice([-1, 1]))
    scale = min(height, 0.75 * width) * rng.uniform(0.27, 0.34)
    stray = 0.04 if motion.stride else 0.22
    middle = [width * (0.5 + rng.uniform(-stray, stray)), height * rng.uniform(0.84, 0.91)]
    metres = cycles * motion.stride * vigour * body.height
    ground = middle + scale * metres * [np.sin(heading), TILT * np.cos(heading)]

    clip = np.repeat(make_scene(size, rng)[None], frames, axis=0)
    posed = build_figure(body, pose, frames, planted=not motion.stride)
    draw_figure(clip, posed, Placement(ground, heading, scale))
    SensorNoise(size, rng.uniform(1, 3.5), rng).add(clip)
    return clip
