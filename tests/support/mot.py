"""Scoring tracks against MOTChallenge truth, with motmetrics."""

import motmetrics
import numpy as np
from scipy.optimize import linear_sum_assignment

OVERLAP = 0.5


def rows_of_tracks(tracks):
    """(N, 6): the frame from 1, the id, x, y, width and height."""
    parts = [
        np.c_[each.frames + 1, np.full(len(each.frames), each.id), each.boxes] for each in tracks
    ]
    return np.concatenate([np.empty((0, 6)), *parts])


def overlaps(first, second):
    """The intersection over union of each pair of boxes."""
    first, second = np.asarray(first)[:, np.newaxis], np.asarray(second)
    ends = np.minimum(first[..., :2] + first[..., 2:], second[:, :2] + second[:, 2:])
    shared = (ends - np.maximum(first[..., :2], second[:, :2])).clip(0).prod(axis=-1)
    return shared / (first[..., 2:].prod(axis=-1) + second[:, 2:].prod(axis=-1) - shared)


def score_tracks(truth, found, frames):
    """Box F1, IDF1 and the count of switches in some `frames`, which count from 1.

    Truth whose seventh value is 0 is not scored, and nor is a box that matches it.
    """
    counts = motmetrics.MOTAccumulator(auto_id=True)
    for frame in frames:
        real, given = truth[truth[:, 0] == frame], found[found[:, 0] == frame]
        overlap = overlaps(real[:, 2:6], given[:, 2:6])
        overlap[overlap < OVERLAP] = 0
        rows, columns = linear_sum_assignment(-overlap)
        scored, kept = real[:, 6] != 0, np.ones(len(given), bool)
        kept[columns[(overlap[rows, columns] > 0) & ~scored[rows]]] = False
        distances = np.where(overlap > 0, 1 - overlap, np.nan)[scored][:, kept]
        counts.update(real[scored, 1].astype(int), given[kept, 1].astype(int), distances)
    names = ["precision", "recall", "idf1", "num_switches"]
    summary = motmetrics.metrics.create().compute(counts, metrics=names)
    precision, recall, idf1, switches = summary[names].iloc[0]
    f1 = 2 * precision * recall / (precision + recall)
    return {"f1": float(f1), "idf1": float(idf1), "switches": int(switches)}
