"""Person-centred templates: what the foreground and its Growth look like around the figure.

Sums here avoid BLAS, whose order depends on the CPU, so that all machines give the same bits.
"""

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.measures.masks import Masks, map_growth

CELLS = 16
_MAPS = ("mask_mean", "mask_std", "growth_mean", "growth_std")
_MOVES = ("speed", "heading", "velocity_x", "velocity_y", "sway", "bounce")
TEMPLATE_NAMES = [
    *(
        f"{name}[{row},{column}]"
        for name in _MAPS
        for row in range(CELLS)
        for column in range(CELLS)
    ),
    *_MOVES,
]

_MARGIN = 1.25  # the square's side, in figure heights
_FAINT = 0.2  # frames with less than this share of the usual area are taken to show nobody
_TRAVEL = 0.5  # figure heights crossed before a clip counts as having a heading


def person_templates(
    masks: Masks, patterns: Masks | None, times: NDArray[np.float64]
) -> NDArray[np.float32]:
    """The values of `TEMPLATE_NAMES`, from T masks and the T - 1 Growth patterns between them.

    A square follows the figure at one scale for the whole clip. A figure that travels left is
    mirrored to travel right, and only `heading` and `velocity_x` tell. All zero if nobody is seen.
    Without `patterns`, they are found a few at a time.
    """
    times = times[1:]
    area, x, left, right, top, bottom = _core.locate_figures(masks[1:].view(np.uint8)).T
    seen = area > _FAINT * np.quantile(area, 0.75)
    if not seen.any():
        return np.zeros(len(TEMPLATE_NAMES), np.float32)
    height = np.quantile(np.maximum(bottom - top, 0.6 * (right - left))[seen], 0.75)
    y = (top + bottom) / 2
    squares = np.column_stack([x, y, np.full_like(x, _MARGIN * height)])
    (velocity_x, sway), (velocity_y, bounce) = (
        _trend(times[seen], axis[seen] / height) for axis in (x, y)
    )
    travel = velocity_x * np.ptp(times[seen])
    heading = np.sign(travel) * (abs(travel) > _TRAVEL)

    def sample(layer: Masks, run: slice = slice(None)) -> NDArray[np.float32]:
        return _core.sample_squares(layer.view(np.uint8), squares[run], CELLS)

    maps = []
    grown = map_growth(masks, sample) if patterns is None else sample(patterns)
    for cells in (sample(masks[1:])[seen], grown[seen]):
        if heading < 0:
            cells = cells[..., ::-1]
        maps += [_unit(cells.mean(axis=0)), _unit(cells.std(axis=0))]
    moves = (
        np.tanh([abs(velocity_x) / 2, heading / 4, velocity_x, velocity_y, 2 * sway, 4 * bounce])
        / 2
    )
    return np.concatenate([*maps, moves]).astype(np.float32)


def mirror_templates(templates: NDArray[np.float32]) -> NDArray[np.float32]:
    """The templates that the clip's mirror image would give."""
    mirrored = templates.copy()
    maps, moves = np.split(mirrored, [-len(_MOVES)])
    heading, velocity_x = _MOVES.index("heading"), _MOVES.index("velocity_x")
    if not moves[heading]:
        maps[:] = maps.reshape(-1, CELLS)[:, ::-1].ravel()
    moves[[heading, velocity_x]] *= -1
    return mirrored


def _trend(times: NDArray[np.float64], path: NDArray[np.float32]) -> tuple[float, float]:
    """The slope of a straight line through the path, and the path's deviation from that line."""
    centred = times - times.mean()
    slope = np.sum(centred * path) / (np.sum(centred * centred) or 1.0)
    return float(slope), float(np.std(path - slope * centred))


def _unit(cells: NDArray[np.float32]) -> NDArray[np.float32]:
    # Unit length removes the amount of Growth, which depends on the frame rate.
    return np.asarray(np.sqrt(cells).ravel() / max(np.sqrt(cells.sum()), 0.5))
