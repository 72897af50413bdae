"""A rendered scene in which three figures of different sizes act at once."""

import numpy as np

from kinetrace.recognizer import Recognizer
from kinetrace.synthetic import render_clip
from kinetrace.synthetic.actions import find_action
from kinetrace.synthetic.draw import Placement, SensorNoise, draw_figure, make_scene
from kinetrace.synthetic.figure import build_figure, make_body
from kinetrace.video.clip import Pixels

# In heights of the picture: where each stands halfway through, and the length of a metre there.
FIGURES = {
    "walk": (0.42, 0.72, 0.16),
    "jumping_jacks": (1.05, 0.93, 0.27),
    "squat": (1.55, 0.8, 0.21),
}


def render_three(height: int, frames: int) -> Pixels:
    """(T, H, W, 3) at 16:9 and 25 frames a second. From the left, they do `FIGURES`."""
    size, rng = (height, 16 * height // 9), np.random.default_rng(3)
    video = np.repeat(make_scene(size, rng)[None], frames, axis=0)
    seconds = (np.arange(frames)[:, None] - frames / 2) / 25
    for figure, (name, (x, y, metre)) in enumerate(FIGURES.items(), 5):
        action, body = find_action(name), make_body(figure)
        cycles = seconds * action.cycles_per_second * body.tempo
        pose = action.pose(2 * np.pi * cycles, body.vigour)
        metres = cycles * action.stride * body.vigour * body.height
        ground = height * ([x, y] + metre * metres * [1, 0])
        placement = Placement(ground, np.pi / 2 if action.stride else 0.2, height * metre)
        draw_figure(video, build_figure(body, pose, frames, planted=not action.stride), placement)
    SensorNoise(size, 0.7, rng).add(video)
    return video


def train_for_three(figures: int) -> Recognizer:
    """On single figures, of which none is in the scene."""
    labels = list(FIGURES) * figures
    clips = [render_clip(name, n // len(FIGURES), frames=40) for n, name in enumerate(labels)]
    return Recognizer(jobs=1, cache=False).fit(clips, labels)
