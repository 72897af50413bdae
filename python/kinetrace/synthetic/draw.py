"""Painting a figure and its shadow into frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinetrace.synthetic.actions import Floats
from kinetrace.synthetic.body import Rgb
from kinetrace.synthetic.skeleton import Figure, Limb

# The camera looks down a little: a metre nearer is this many metres lower in the picture.
TILT = 0.14
_CANVAS_PIXELS = 1 << 19


@dataclass(frozen=True)
class Placement:
    """Where a figure is in the picture."""

    ground: Floats  # (T, 2): x and y in pixels of the point beneath it
    heading: float  # radians: 0 faces the camera, pi / 2 the right edge
    scale: float  # pixels to a metre


@dataclass(frozen=True)
class _Stroke:
    start: Floats  # (T, 2) pixels from the ground point
    end: Floats
    radii: tuple[float, float]
    color: Rgb
    opacity: float = 1
    blur: float = 1


def draw_figure(frames: NDArray[np.uint8], figure: Figure, placement: Placement) -> None:
    """Draws into (T, H, W, 3) frames in place."""
    strokes = _project(figure, placement)
    boxes = np.array([_bounds(stroke, np.s_[:]) for stroke in strokes])
    corner = boxes[:, 0].min(axis=0)
    width, height = boxes[:, 1].max(axis=0) - corner
    whole = np.floor(placement.ground).astype(int)
    batch = max(1, _CANVAS_PIXELS // (width * height))
    for first in range(0, len(frames), batch):
        span = np.s_[first : first + batch]
        # The canvas travels with the figure. Its planes are the colour, then what shows through.
        canvas = np.zeros((4, len(frames[span]), height, width), np.float32)
        canvas[3] = 1
        for stroke in strokes:
            _paint(canvas, corner, stroke, span, (placement.ground - whole)[span])
        for i, (frame, at) in enumerate(zip(frames[span], whole[span] + corner, strict=True)):
            _composite(frame, canvas[:, i], *at)


def _project(figure: Figure, placement: Placement) -> list[_Stroke]:
    """The shadow, then the limbs from the farthest to the nearest."""
    sin, cos, scale = np.sin(placement.heading), np.cos(placement.heading), placement.scale
    nearness = np.array([cos, 0, -sin])
    view = scale * np.array([[sin, 0, cos], TILT * nearness - [0, 1, 0]]).T
    onto_ground = view * [[1], [0], [1]]

    def depth(part: list[Limb]) -> float:
        return float(np.mean(part[0].start @ nearness))

    arms, legs = sorted(figure.arms, key=depth), sorted(figure.legs, key=depth)
    # Seen from the side, the body hides the far arm. From the front, both arms are before it.
    hidden = int(abs(sin) > 0.5)
    ordered = [*arms[:hidden], legs[0], [figure.pelvis], legs[1], figure.trunk, *arms[hidden:]]

    left, right = (leg[0].end @ onto_ground for leg in legs)
    shadow = _Stroke(left, right, (0.09 * scale, 0.09 * scale), (0, 0, 0), 0.22, 0.14 * scale)
    return [shadow] + [
        _Stroke(
            limb.start @ view,
            limb.end @ view,
            (scale * limb.radii[0], scale * limb.radii[1]),
            limb.color,
        )
        for part in ordered
        for limb in part
    ]


def _bounds(stroke: _Stroke, span: slice) -> NDArray[np.int64]:
    """[[left, top], [right, bottom]] of all that the stroke touches, at any subpixel offset."""
    ends = np.concatenate([stroke.start[span], stroke.end[span]])
    reach = max(stroke.radii) + stroke.blur / 2
    return np.floor([ends.min(axis=0) - reach, ends.max(axis=0) + reach + 2]).astype(np.int64)


def _paint(
    canvas: NDArray[np.float32],
    corner: NDArray[np.int64],
    stroke: _Stroke,
    span: slice,
    subpixel: Floats,
) -> None:
    (left, top), (right, bottom) = _bounds(stroke, span) - corner
    start = (stroke.start[span] + subpixel - corner).astype(np.float32).T[..., None, None]
    dx, dy = (stroke.end[span] - stroke.start[span]).astype(np.float32).T[..., None, None]
    x = np.arange(left, right, dtype=np.float32) - start[0]
    y = np.arange(top, bottom, dtype=np.float32)[:, None] - start[1]

    length = dx * dx + dy * dy + 1e-6
    along = np.clip(x * (dx / length) + y * (dy / length), 0, 1)
    x, y = x - along * dx, y - along * dy
    radius = stroke.radii[0] + along * (stroke.radii[1] - stroke.radii[0])
    cover = np.clip((radius - np.sqrt(x * x + y * y)) / stroke.blur + 0.5, 0, 1) * stroke.opacity
    # Light from the upper left rounds the limb.
    lit = cover * (0.92 - (0.14 * x + 0.1 * y) / radius)

    window = canvas[:, :, top:bottom, left:right]
    window *= 1 - cover
    for plane, level in zip(window, stroke.color, strict=False):
        plane += lit * level


def _composite(frame: NDArray[np.uint8], canvas: NDArray[np.float32], x: int, y: int) -> None:
    left, top = max(x, 0), max(y, 0)
    right = min(x + canvas.shape[2], frame.shape[1])
    bottom = min(y + canvas.shape[1], frame.shape[0])
    if left < right and top < bottom:
        planes = canvas[:, top - y : bottom - y, left - x : right - x]
        for channel in range(3):
            behind = frame[top:bottom, left:right, channel]
            behind[...] = np.minimum(behind * planes[3] + planes[channel] + 0.5, 255)
