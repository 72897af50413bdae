"""What cpp/meter measures, in NumPy: the definition that the core must equal in steady light."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import kinetrace
from kinetrace import _core, reference
from support.movement import anything_moves

CELLS = 16


def pushed(meter, frames, fps=25):
    """A new meter with these settings, which has been given the frames."""
    meter = meter.fresh()
    for number, frame in enumerate(frames):
        meter.push(frame, number / fps)
    return meter


def measure(meter, frames, times):
    """All the arrays that the meter's kind has, and its masks."""
    kept, arrays = new_pictures(frames), {}
    frames, times = frames[kept], times[kept]
    if "vectors" in meter.outputs:
        vectors = kinetrace.estimate_motion(frames).vectors
        kept = np.append(True, ~find_repeats(vectors[1:]))
        frames, times = frames[kept], times[kept]
        rows = vectors[kept][1:].reshape(len(frames) - 1, vectors.shape[1], -1)
        arrays = {
            "vectors": (32 * rows).astype(np.int16),
            "camera": _core.fit_cameras(rows),
            "edges": _core.edge_histograms(frames[1:]),
        }
    masks = reference.foreground(frames, threshold=meter.threshold, alpha=meter.alpha)
    patterns = reference.growth(masks)
    if hasattr(meter, "side"):
        patterns = shrink_masks(patterns, meter.side)
    return arrays | {
        "times": times[1:],
        "elapsed": np.diff(times),
        "frame_size": np.array(frames.shape[1:]),
        "masks": masks,
        "packed_patterns": np.packbits(patterns, axis=-1),
        "templates": person_templates(masks, times),
        "moves": np.array(anything_moves(zip(times, frames, strict=True))),
    }


def new_pictures(frames):
    """Every frame, unless the picture changes only in single frames with none between them."""
    shares = (abs(np.diff(frames.astype(int), axis=0)) > 15).mean(axis=(1, 2))
    jumps = shares > 0.002
    if jumps.sum() >= 2 and 4 * (jumps[1:] & jumps[:-1]).sum() < jumps.sum():
        new = jumps | (shares > 0.05 * np.median(shares[jumps]))
        if not new.all() and np.median(shares[~new]) < 0.0002:
            return np.append(True, new)
    return np.ones(len(frames), bool)


def find_repeats(vectors):
    """The frames that move far less than one of the five before and one of the five after."""
    amount = abs(vectors).reshape(len(vectors), -1).sum(axis=1, dtype=float)
    peaks = sliding_window_view(np.pad(amount, 5, mode="reflect"), 5).max(axis=1)
    return amount < 0.15 * np.minimum(peaks[: len(amount)], peaks[6:])


def shrink_masks(masks, side):
    for axis in (1, 2):
        starts = np.arange(side) * masks.shape[axis] // side
        masks = np.logical_or.reduceat(masks, starts, axis=axis)
    return masks


def person_templates(masks, times):
    figures = np.array([_locate(mask) for mask in masks[1:]])
    seen = figures[:, 0] > 0.2 * np.quantile(figures[:, 0], 0.75)
    if not seen.any():
        return np.zeros(4 * CELLS**2 + 6, np.float32)
    times, (_, x, left, right, top, bottom) = times[1:][seen], figures[seen].T
    height, y = (
        np.quantile(np.maximum(bottom - top, 0.6 * (right - left)), 0.75),
        (top + bottom) / 2,
    )
    (velocity_x, sway), (velocity_y, bounce) = (_trend(times, axis / height) for axis in (x, y))
    travel = velocity_x * np.ptp(times)
    heading = np.sign(travel) * (abs(travel) > 0.5)
    maps = []
    for layer in (masks[1:], reference.growth(masks)):
        cells = np.array(
            [_sample(*one, 1.25 * height) for one in zip(layer[seen], x, y, strict=True)]
        )
        cells = cells[..., ::-1] if heading < 0 else cells
        maps += [_unit(cells.mean(axis=0)), _unit(cells.std(axis=0))]
    moves = [abs(velocity_x) / 2, heading / 4, velocity_x, velocity_y, 2 * sway, 4 * bounce]
    return np.concatenate([*maps, np.tanh(moves) / 2]).astype(np.float32)


def _locate(mask):
    """The area of the solid 2x2 squares, their median column, and their extent less 2% a side."""
    solid = mask[1:, 1:] & mask[1:, :-1] & mask[:-1, 1:] & mask[:-1, :-1]
    if not solid.any():
        return [0] * 6

    def at(axis, share):
        counts, amount = solid.sum(axis), share * solid.sum()
        index = np.searchsorted(counts.cumsum(), amount)
        return index + (amount - counts[:index].sum()) / counts[index] + 0.5

    return solid.sum(), at(0, 0.5), at(0, 0.02), at(0, 0.98), at(1, 0.02), at(1, 0.98)


def _sample(mask, x, y, side):
    def cover(centre, size):
        edges = centre + side * np.linspace(-0.5, 0.5, CELLS + 1)
        return np.diff((edges[:, np.newaxis] - np.arange(size)).clip(0, 1), axis=0) * CELLS / side

    return cover(y, mask.shape[0]) @ mask @ cover(x, mask.shape[1]).T


def _trend(times, path):
    centred = times - times.mean()
    slope = centred @ path / (centred @ centred or 1.0)
    return slope, np.std(path - slope * centred)


def _unit(cells):
    return np.sqrt(cells).ravel() / max(np.sqrt(cells.sum()), 0.5)
