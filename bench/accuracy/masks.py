"""Masks against published ground truth, beside OpenCV's MOG2 and KNN: those of `foreground`, and
those of the tracker's background model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import kinetrace
from kinetrace import _core
from kinetrace.motion import DEFAULT_ALPHA, DEFAULT_SAMPLES, DEFAULT_THRESHOLD
from kinetrace.video.read import probe

from ..data import data_files
from ..results import Row

OURS = "kinetrace"
PEERS = ("MOG2", "KNN")
WITH_HEAD_START = "{} with a head start"

_THRESHOLDS = (15, 20, 25, 30, 35, 40, 50)
_ALPHAS = (0, 0.0003, 0.001, 0.003, 0.01)
# How to make the peer, the name of its threshold, and the values to try, the stock one first.
_PEER_GRIDS: dict[str, tuple[Callable[..., Any], str, tuple[int, ...]]] = {
    "MOG2": (cv2.createBackgroundSubtractorMOG2, "varThreshold", (16, 40, 100, 250)),
    "KNN": (cv2.createBackgroundSubtractorKNN, "dist2Threshold", (400, 150, 1000)),
}
_STOCK_RATE = -1  # OpenCV starts fast and slows down to one over its history.
# From no start, KNN takes too long to fill its samples at the low rates that suit MOG2.
_RATES = {"MOG2": (_STOCK_RATE, 0.001, 0.0001), "KNN": (_STOCK_RATE, 0.01)}
_RATES_AFTER_HEAD_START = (0.001, 0.0001)
_QUICK_FRAMES = 6

CLEANED = "{}, cleaned"
SCENE_SUBTRACTORS = (OURS, *PEERS, *map(CLEANED.format, PEERS))
TUNED_ON = {"highway": 1, "CAVIAR2": 1, "HallAndMonitor": 1, "tree": 0.5, "shake": 0.5}
"""The share of each sequence's scored frames, from its start, that our constants were chosen on."""
# Every subtractor sees every third frame, which is about the tracker's ten a second.
_STEP = 3

Masks = Iterable[NDArray[np.bool_]]


@dataclass(frozen=True)
class Sequence:
    grey: NDArray[np.uint8]
    colour: NDArray[np.uint8]
    truth: NDArray[np.uint8]
    """255 is foreground, 0 background, and anything else is not scored."""

    def f1(self, masks: Masks) -> float:
        return _f1(sum(_tally(*pair) for pair in zip(masks, self.truth, strict=True)))


def measure(quick: bool) -> list[Row]:
    """A row for each subtractor and setting, with its F1 on each sequence."""
    cv2.setNumThreads(1)
    sequences = {
        path.stem: _load(path, _QUICK_FRAMES if quick else None)
        for path in data_files("masks/*.mp4")
    }
    return [
        {**row, "f1": {name: round(s.f1(subtract(s)), 5) for name, s in sequences.items()}}
        for row, subtract in _candidates()
    ]


def measure_scene(quick: bool) -> list[Row]:
    """A row for each subtractor and sequence, with the F1 on all of it and on its held-out part."""
    cv2.setNumThreads(1)
    rows = []
    for path in data_files("outdoor/*.mp4") + data_files("masks/*.mp4"):
        for name, tallies in _follow(path, quick).items():
            held = tallies[int(TUNED_ON.get(path.stem, 0) * len(tallies)) :]
            scores = {"f1": _f1(sum(tallies)), "held_out": _f1(sum(held)) if held else None}
            rows.append({"subtractor": name, "sequence": path.stem, **scores})
    return rows


def scene_f1(rows: list[Row], subtractor: str, key: str = "f1") -> dict[str, float]:
    """The subtractor's score on each sequence that has one."""
    own = (row for row in rows if row["subtractor"] == subtractor)
    return {row["sequence"]: row[key] for row in own if row[key] is not None}


def best(rows: list[Row], subtractor: str, without: str | None = None) -> Row:
    """The subtractor's row with the highest mean F1, not looking at the sequence `without`."""
    return max(
        (row for row in rows if row["subtractor"] == subtractor),
        key=lambda row: fmean(f1 for name, f1 in row["f1"].items() if name != without),
    )


def held_out(rows: list[Row], subtractor: str) -> dict[str, float]:
    """Each sequence's F1 with the settings that did best on the others."""
    return {name: best(rows, subtractor, without=name)["f1"][name] for name in rows[0]["f1"]}


def _tally(mask: NDArray[np.bool_], truth: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The hits and the errors."""
    wanted = truth == 255
    errors = np.count_nonzero(mask & (truth == 0)) + np.count_nonzero(wanted & ~mask)
    return np.array([np.count_nonzero(mask & wanted), errors])


def _f1(tally: Any) -> float:
    hits, errors = tally
    return round(float(2 * hits / max(2 * hits + errors, 1)), 5)


def _follow(path: Path, quick: bool) -> dict[str, list[NDArray[np.int64]]]:
    """Each subtractor's tallies on the scored frames that it sees."""
    published = np.load(path.with_suffix(".npz"))
    masks = published["masks"]
    truths = dict(zip(published.get("frames", range(len(masks))), masks, strict=True))
    first, (height, width) = min(truths), masks.shape[1:]
    start = first if quick else first % _STEP
    end = first + _QUICK_FRAMES if quick else max(truths) + 1
    cv2.setRNGSeed(0)
    scene, rate = _core.Scene(height, width), probe(path).fps
    peers = {name: create() for name, (create, _, _) in _PEER_GRIDS.items()}
    tallies: dict[str, list[NDArray[np.int64]]] = {name: [] for name in SCENE_SUBTRACTORS}
    frames = enumerate(kinetrace.iter_frames(path, color="rgb"))
    for number, frame in islice(frames, start, end, _STEP):
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        found = {OURS: scene.push(grey, number / rate, np.empty((0, 4), np.float32))[0]}
        for name, peer in peers.items():
            found[name] = peer.apply(frame) == 255
            found[CLEANED.format(name)] = _clean(found[name])
        if number in truths:
            for name, mask in found.items():
                tallies[name].append(_tally(mask, truths[number]))
    return tallies


def _clean(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    smooth = cv2.medianBlur(mask.view(np.uint8), 5)
    return np.asarray(cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)) > 0)


def _load(path: Path, frames: int | None) -> Sequence:
    grey, colour = (
        np.stack(list(islice(kinetrace.iter_frames(path, color=color), frames)))
        for color in ("gray", "rgb")
    )
    return Sequence(grey, colour, np.load(path.with_suffix(".npz"))["masks"][:frames])


def _candidates() -> Iterator[tuple[Row, Callable[[Sequence], Masks]]]:
    for threshold, alpha in product(_THRESHOLDS, _ALPHAS):
        settings: Row = {"threshold": threshold, "alpha": alpha}
        default = (threshold, alpha) == (DEFAULT_THRESHOLD, DEFAULT_ALPHA)
        row = {"subtractor": OURS, "settings": settings, "default": default}
        yield row, partial(_ours, settings)
    for peer, (create, keyword, values) in _PEER_GRIDS.items():
        for head_start, rates in ((False, _RATES[peer]), (True, _RATES_AFTER_HEAD_START)):
            for value, rate in product(values, rates):
                row = {
                    "subtractor": WITH_HEAD_START.format(peer) if head_start else peer,
                    "settings": {keyword: value, "learningRate": rate},
                    "default": (value, rate) == (values[0], _STOCK_RATE),
                }
                yield row, partial(_peer, partial(create, **{keyword: value}), rate, head_start)


def _ours(settings: Row, sequence: Sequence) -> Masks:
    return kinetrace.foreground(sequence.grey, **settings)


def _peer(create: Callable[[], Any], rate: float, head_start: bool, sequence: Sequence) -> Masks:
    cv2.setRNGSeed(0)  # KNN replaces its samples at random.
    subtractor, frames = create(), sequence.colour
    if head_start:
        for index in np.random.default_rng(0).permutation(len(frames))[:DEFAULT_SAMPLES]:
            subtractor.apply(frames[index])
    return (subtractor.apply(frame, learningRate=rate) == 255 for frame in frames)  # 127: shadow
