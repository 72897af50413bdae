"""One long scene in which a figure does known things at known times."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kinetrace.checks import check_integer, check_number
from kinetrace.errors import InputError
from kinetrace.synthetic.actions import Floats, find_action
from kinetrace.synthetic.body import Body, make_body
from kinetrace.synthetic.draw import Placement, draw_figure
from kinetrace.synthetic.render import SIZE
from kinetrace.synthetic.scene import SensorNoise, make_scene
from kinetrace.synthetic.skeleton import build_figure
from kinetrace.synthetic.staging import Move, stage
from kinetrace.video.clip import DEFAULT_FPS, Pixels, checked_fps, checked_size

_LONGEST = 24 * 3600  # seconds of one step or pause
_BATCH_BYTES = 1 << 24


class Timeline(NamedTuple):
    frames: Iterator[Pixels]
    """uint8 (H, W, 3), each drawn when it is asked for. Frame i is at i / fps seconds."""
    events: list[tuple[float, float, str]]
    """The start and end in seconds, and the action, of each step."""


def render_timeline(
    steps: Iterable[tuple[str, float]],
    figure: int = 0,
    *,
    pause: float | Sequence[float] = 2.0,
    seed: int = 0,
    size: tuple[int, int] = SIZE,
    fps: float = DEFAULT_FPS,
) -> Timeline:
    """A figure doing each (action, seconds) of `steps` in turn before a fixed camera, with no cut.

    `pause` is the seconds before, between and after the steps: one number, or one more than there
    are steps. In a pause the figure stands still, or is out of view if it travels far enough both
    before and after. It is in view throughout each step, turning round at the sides if it must.
    """
    named = [(name, check_number("seconds", seconds, 0.01, _LONGEST)) for name, seconds in steps]
    gaps = list(pause) if isinstance(pause, Iterable) else [pause] * (len(named) + 1)
    if not named or len(gaps) != len(named) + 1:
        raise InputError(
            f"expected at least one step and one more pause, got {len(named)} and {len(gaps)}"
        )
    gaps = [check_number("pause", gap, 0, _LONGEST) for gap in gaps]
    height, width = size = checked_size(size)
    rng = np.random.default_rng(
        [check_integer("seed", seed, 0), check_integer("figure", figure, 0)]
    )

    body, scale = make_body(figure), min(height, 0.75 * width) * rng.uniform(0.27, 0.34)
    actions = [(find_action(name), seconds) for name, seconds in named]
    moves = stage(actions, body, width / 2 / scale, rng)
    scene = _Scene(make_scene(size, rng), body, scale, height * rng.uniform(0.84, 0.91))
    noise = SensorNoise(size, rng.uniform(1, 3.5), rng)

    events, end = [], 0.0
    for (name, seconds), gap in zip(named, gaps, strict=False):
        start, end = end + gap, end + gap + seconds
        events.append((start, end, name))
    starts = [start for start, _, _ in events]
    return Timeline(_frames(scene, noise, moves, starts, end + gaps[-1], checked_fps(fps)), events)


@dataclass(frozen=True)
class _Scene:
    empty: Pixels
    body: Body
    scale: float  # pixels to a metre
    floor: float  # the row that the figure stands on

    def draw(self, move: Move, times: Floats) -> Pixels:
        """The frames at `times`, which count from the move's start and lie within it."""
        frames = np.repeat(self.empty[None], len(times), axis=0)
        x = self.empty.shape[1] / 2 + self.scale * move.place(times)
        ground = np.column_stack([x, np.full_like(x, self.floor)])
        last = 0
        for heading, run in groupby(move.heading(times).round(6)):
            first, last = last, last + len(list(run))
            pose = move.pose(times[first:last])
            posed = build_figure(self.body, pose, last - first, planted=not move.action.stride)
            placement = Placement(ground[first:last], heading, self.scale)
            draw_figure(frames[first:last], posed, placement)
        return frames


def _frames(
    scene: _Scene,
    noise: SensorNoise,
    moves: list[Move],
    starts: list[float],
    length: float,
    fps: float,
) -> Iterator[Pixels]:
    batch = max(1, min(50, _BATCH_BYTES // scene.empty.size))
    # Each move is drawn with the pause after it, and the first also with the one before.
    limits = [0, *(math.ceil(time * fps - 1e-6) for time in [*starts[1:], length])]
    for move, start, first, last in zip(moves, starts, limits, limits[1:], strict=False):
        for number in range(first, last, batch):
            times = np.arange(number, min(number + batch, last)) / fps - start
            distinct, repeats = np.unique(times.clip(0, move.seconds), return_inverse=True)
            frames = scene.draw(move, distinct)[repeats]
            noise.add(frames)
            yield from frames
