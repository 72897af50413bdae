"""Finds the clips that show the same footage, however it was coded, sized, lit or mirrored.

Clips from one fixed camera share nearly every pixel, so only what changes over time is compared.
Decoding is the main cost. Every clip is read only until its first few frames have moved, and just
the clips whose openings agree are read further.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kinetrace.extraction import CacheSetting, ClusterSetting, Extractor, Record, extract_records
from kinetrace.measures.fingerprint import NOISE, SIDE, FingerprintExtractor
from kinetrace.progress import Progress
from kinetrace.storage import Arrays
from kinetrace.video import Clip

if TYPE_CHECKING:
    from scipy.cluster.hierarchy import DisjointSet

Floats = NDArray[np.float32]
Times = NDArray[np.float64]

_OPENING, _WHOLE = FingerprintExtractor(16), FingerprintExtractor(96)
# The largest `_difference` of openings worth a closer look, and of copies. Different people who
# do the same thing before one camera differ by over 0.5.
_SUSPECT, _COPY = 0.45, 0.23
# Less movement than this, such as a clock's in a still scene, proves nothing.
_FEWEST_FRAMES, _FEWEST_PIXELS = 4, 8
_LEAST_CONTRAST = 16.0  # A dimmer picture is stretched, or any difference would pass for noise.
_TICK = 0.04  # seconds: the step in which clips are slid past each other
# A clip's opening is looked for at these seconds into the others, in case it was trimmed.
_TRIMS, _WINDOW = (0.0, 0.12, 0.24), 0.3
_NEIGHBOURS = 4
# These bound the memory: how many similarities, and how many pairs' fingerprints, are held.
_SIMILARITIES, _PAIRS = 1 << 22, 512


def find_copies(
    clips: Sequence[Clip],
    *,
    jobs: int | None,
    cache: CacheSetting,
    cluster: ClusterSetting,
    progress: Progress,
) -> list[tuple[int, int]]:
    """Pairs of indices that link each set of copies. A clip that cannot be read is in none."""
    from scipy.cluster.hierarchy import DisjointSet

    def read(extractor: Extractor, stage: str, wanted: Sequence[int]) -> dict[int, Arrays]:
        needs, videos = {extractor: extractor.outputs}, [clips[index] for index in wanted]
        results = extract_records(needs, videos, jobs=jobs, cache=cache, cluster=cluster)
        prints, done = {}, progress(stage, len(wanted))
        for index, result in zip(wanted, results, strict=True):
            if isinstance(result, Record) and len(result.arrays["times"]) >= _FEWEST_FRAMES:
                prints[index] = result.arrays
            done()
        return prints

    openings = read(_OPENING, "Looking for copies", range(len(clips)))
    search = _Search(openings)
    copies = DisjointSet(openings)
    links = []
    asking = list(openings)
    while asking:
        nearest = dict(search.nearest(asking, copies))
        pairs = sorted({(min(a, b), max(a, b)) for a, found in nearest.items() for b in found})
        pairs = [(a, b) for a, b in pairs if _difference(openings[a], openings[b], 0) < _SUSPECT]
        for start in range(0, len(pairs), _PAIRS):
            batch = pairs[start : start + _PAIRS]
            cut = {
                i for pair in batch for i in pair if len(openings[i]["times"]) == _OPENING.length
            }
            wholes = openings | (read(_WHOLE, "Checking copies", sorted(cut)) if cut else {})
            for a, b in batch:
                if copies.connected(a, b):
                    continue
                if _difference(wholes[a], wholes[b], _FEWEST_PIXELS) < _COPY:
                    copies.merge(a, b)
                    links.append((a, b))
        # A clip whose neighbours were all copies of it may have more.
        asking = [
            a
            for a, found in nearest.items()
            if found and all(copies.connected(a, b) for b in found)
        ]
    return links


class _Search:
    """Finds the few openings most like each one, so that not every pair need be compared."""

    def __init__(self, openings: Mapping[int, Arrays]) -> None:
        self._indices = list(openings)
        self._rows = {index: row for row, index in enumerate(openings)}
        self._keys = np.empty((2, len(_TRIMS), len(openings), SIDE * SIDE // 4), np.float32)
        for row, opening in enumerate(openings.values()):
            self._keys[:, :, row] = _keys(opening)

    def nearest(self, asking: list[int], copies: "DisjointSet") -> Iterator[tuple[int, list[int]]]:
        """For each clip, its nearest among those that are not yet known as its copies."""
        step = max(1, _SIMILARITIES // (len(_TRIMS) * len(self._rows)))
        most = min(_NEIGHBOURS, len(self._rows))
        for start in range(0, len(asking), step):
            batch = asking[start : start + step]
            rows = [self._rows[index] for index in batch]
            even, odd = (part[0, rows] @ part.swapaxes(1, 2) for part in self._keys)
            # Mirroring changes only the sign of the odd part.
            for index, likeness in zip(batch, (even + np.abs(odd)).max(axis=0), strict=True):
                likeness[[self._rows[known] for known in copies.subset(index)]] = -np.inf
                best = np.argpartition(likeness, -most)[-most:]
                yield index, [self._indices[row] for row in best if likeness[row] > 0.75]


def _keys(opening: Arrays) -> Floats:
    """For each of `_TRIMS`, the picture and where it changes, as an even and an odd part."""
    frames = opening["thumbnails"].astype(np.float32)
    frames = frames[:, ::2] + frames[:, 1::2]
    frames = frames[..., ::2] + frames[..., 1::2]
    frames -= frames.mean(axis=(1, 2), keepdims=True)
    times = opening["times"] - opening["times"][1]  # the first frame may be long before any move
    maps = []
    for trim in _TRIMS:
        start = min(int(times.searchsorted(trim)), len(times) - 2)
        window = frames[start : max(start + 2, int(times.searchsorted(trim + _WINDOW)))]
        change = np.sqrt(np.ptp(window, axis=0))
        maps.append([window.mean(axis=0), change - change.mean()])
    keys = np.array(maps)
    keys /= np.linalg.norm(keys, axis=(2, 3), keepdims=True) + 1e-6
    keys *= np.sqrt([0.95, 0.05])[:, np.newaxis, np.newaxis]
    left, right = np.split(keys, 2, axis=-1)
    parts = np.array([left + right[..., ::-1], left - right[..., ::-1]]) / np.sqrt(2)
    return np.asarray(parts.reshape(2, len(_TRIMS), -1), np.float32)


def _difference(one: Arrays, other: Arrays, fewest_pixels: int) -> float:
    """The share of two clips' movement that they do not have in common, where they fit best."""
    sparse, dense = sorted((one, other), key=lambda clip: -_interval(clip))
    a, b = (_flat(clip["thumbnails"]) for clip in (sparse, dense))
    contrasts = [float(np.linalg.norm(frames)) / frames.size**0.5 for frames in (a, b)]
    for frames, contrast in zip((a, b), contrasts, strict=True):
        frames *= max(*contrasts, _LEAST_CONTRAST) / contrast
    clocks = [(sparse["times"], dense["times"])]
    if _interval(sparse) > 1.02 * _interval(dense):  # It may be the same frames at another rate.
        clocks.append((sparse["numbers"] * _TICK, dense["numbers"] * _TICK))
    least, steps = 1.0, _steps(a)
    for view in (b, b.reshape(-1, SIDE, SIDE)[..., ::-1].reshape(b.shape)):
        agreement = steps @ _steps(view).T
        if agreement.max() < 0.6:
            continue
        for times_a, times_b in clocks:
            x, y = _align(a, view, times_b - times_a[:, np.newaxis], agreement)
            if len(x) >= max(_FEWEST_FRAMES, min(len(a), len(b)) // 3):
                least = min(least, _unshared(x, y, fewest_pixels))
    return least


def _interval(clip: Arrays) -> float:
    times, numbers = clip["times"], clip["numbers"]
    return float((times[-1] - times[0]) / (numbers[-1] - numbers[0]))


def _flat(thumbnails: NDArray[np.uint8]) -> Floats:
    """A row a frame, less the frame's brightness."""
    frames = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    frames -= frames.mean(axis=1, keepdims=True)
    return frames


def _steps(frames: Floats) -> Floats:
    """The change from each frame to the next, at unit length."""
    steps = frames[1:] - frames[:-1]
    steps /= np.sqrt(np.einsum("ij,ij->i", steps, steps))[:, np.newaxis] + 1e-6
    return steps


def _align(a: Floats, b: Floats, lags: Times, agreement: Floats) -> tuple[Floats, Floats]:
    """The frames of `a` that `b` has too, and those of `b`, at the lag where most steps agree."""
    ticks = np.rint(lags[1:, 1:] / _TICK).astype(int).ravel()
    votes = np.bincount(ticks - ticks.min(), agreement.clip(0).ravel() ** 3)
    gaps = np.abs(lags / _TICK - votes.argmax() - ticks.min())
    shared = gaps.min(axis=1) < 1.25
    a, gaps = a[shared], gaps[shared]
    # A change of frame rate moves frames by up to a tick or two, so each takes the likest nearby.
    still = (a - b[gaps.argmin(axis=1)]).mean(axis=0)
    distances = np.einsum("ij,ij->i", b, b) - 2 * (a - still) @ b.T
    return a, b[np.where(gaps < 1.75, distances, np.inf).argmin(axis=1)]


def _unshared(x: Floats, y: Floats, fewest_pixels: int) -> float:
    """The difference between two runs of frames over their movement, both beyond the noise."""
    errors = (x - y - (x - y).mean(axis=0)) ** 2
    # The worst fifth is left out, as a frame may be missing from either.
    kept = np.argsort(errors.sum(axis=1))[: max(_FEWEST_FRAMES, 4 * len(x) // 5)]
    x, y = (frames[kept] - frames[kept].mean(axis=0) for frames in (x, y))
    power_x, power_y = (x * x).sum(axis=0), (y * y).sum(axis=0)
    weights = np.sqrt(np.maximum(power_x, power_y))
    y *= np.sqrt(power_x @ weights / (power_y @ weights + 1e-6)).clip(0.8, 1.25)  # contrast
    movement = (np.maximum(np.abs(x), np.abs(y)) - NOISE).clip(0)
    if np.count_nonzero(movement.any(axis=0)) < fewest_pixels:
        return 1.0
    # Coding leaves many small errors and another take a few large ones, so those count double.
    error = max(n * float(np.linalg.norm((np.abs(x - y) - n * NOISE).clip(0))) for n in (1, 2))
    return error / (float(np.linalg.norm(movement)) + 1e-6)
