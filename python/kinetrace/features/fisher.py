"""Fisher vectors under a vocabulary that is its own mirror image.

Each principal component either keeps or changes its sign when the video is mirrored, and the
Gaussians come in mirrored pairs. So a Fisher vector splits into an even half, which a clip shares
with its mirror image, and an odd half, which holds its direction. That gives all that training on
mirrored copies would, at no cost.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.errors import ModelError
from kinetrace.features.tubes import PLACE_PARITY, Layout
from kinetrace.storage import Arrays, checked_array

COMPONENTS = 32
PAIRS = 32
_DIMENSIONS = COMPONENTS + len(PLACE_PARITY)
HALF_SHAPE = (PAIRS, 2, _DIMENSIONS)
"""Of a vector's even or odd half: pair, first or second moment, and dimension."""

_CLIPS_PER_PAIR = 2
_ROUNDS = 10
_LEAST_VARIANCE = 0.01

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A point is `descriptor @ basis - offset`, followed by the tube's place."""

    basis: Floats
    offset: Floats
    parity: Floats
    """(dimensions,): the sign that mirroring gives each of a point's values."""
    weights: Floats
    """(pairs,): of each of the pair's two Gaussians."""
    means: Floats
    """(pairs, dimensions): of the pair's first Gaussian."""
    variances: Floats
    _mixture: Floats = field(init=False)
    """The factors on (1, x, x * x) that give each Gaussian's log likelihood."""

    def __post_init__(self) -> None:
        slopes = self.means / self.variances
        levels = np.log(self.weights) - (slopes * self.means + np.log(self.variances)).sum(1) / 2
        halves = [np.c_[levels, slopes * sign, -0.5 / self.variances] for sign in (1, self.parity)]
        mixture = np.ascontiguousarray(np.concatenate(halves).T, np.float32)
        object.__setattr__(self, "_mixture", mixture)

    @classmethod
    def learn(
        cls,
        layout: Layout,
        descriptors: Floats,
        places: Floats,
        clips: int,
        rng: np.random.Generator,
    ) -> Self:
        """Whitens the descriptors, then fits the mixture by expectation-maximisation.

        They come from `clips` clips. A Gaussian that fitted one clip alone would say nothing of
        another, so few clips get fewer pairs, repeated to fill the arrays.
        """
        basis, offset, parity = _principal_components(descriptors, layout.mirror())
        parity = np.concatenate([parity, PLACE_PARITY])
        points = _points(descriptors, places, basis, offset)
        pairs = min(max(clips // _CLIPS_PER_PAIR, 1), PAIRS)
        starts = rng.choice(points, pairs, replace=len(points) < pairs)
        means = np.resize(starts, (PAIRS, _DIMENSIONS))
        weights = np.full(PAIRS, 0.5 / PAIRS, np.float32)
        model = cls(basis, offset, parity, weights, means, np.ones_like(means))
        for _ in range(_ROUNDS):
            counts, first, second = (moment.sum(axis=0) for moment in model._moments(points))
            counts += 1e-3
            means = first / counts
            variances = (second / counts - means**2).clip(0) + _LEAST_VARIANCE
            weights = (counts[:, 0] + 1) / (2 * (counts + 1).sum())
            model = cls(basis, offset, parity, weights, means, variances)
        return model

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: Arrays) -> Self:
        shapes = {
            "basis": (len(layout.mirror()), COMPONENTS),
            "offset": (COMPONENTS,),
            "parity": (_DIMENSIONS,),
            "weights": (PAIRS,),
            "means": (PAIRS, _DIMENSIONS),
            "variances": (PAIRS, _DIMENSIONS),
        }
        own = {name: checked_array(arrays, name, np.float32, *shapes[name]) for name in shapes}
        largest = max(np.abs(array).max() for array in own.values())
        if largest > 1e6 or min(own["weights"].min(), own["variances"].min()) < 1e-12:
            raise ModelError("the model is damaged: its vocabulary is not a mixture of Gaussians")
        return cls(**own)

    def to_arrays(self) -> Arrays:
        return {name: array for name, array in vars(self).items() if name != "_mixture"}

    def encode(self, descriptors: Floats, places: Floats) -> tuple[Floats, Floats]:
        """The even and odd halves of the Fisher vector's signed square root, at unit length."""
        counts, first, second = self._moments(_points(descriptors, places, self.basis, self.offset))
        shift = first - counts * self.means
        spread = (second - self.means * (first + shift)) / self.variances - counts
        vector = np.stack([shift / np.sqrt(self.variances), spread * 0.5**0.5], axis=2)
        vector /= np.sqrt(self.weights)[:, np.newaxis, np.newaxis]
        sizes = np.abs(vector)
        vector = np.copysign(np.sqrt(sizes / (2 * sizes.sum() or 1)), vector)
        return (vector[0] + vector[1]).ravel(), (vector[0] - vector[1]).ravel()

    def _moments(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Each Gaussian's share of the points' count, sum and sum of squares, as (2, pairs, n).

        Those of each pair's second Gaussian are mirrored, to be comparable with the first's.
        """
        sums = _core.pool(points, self._mixture).reshape(2, PAIRS, -1)
        counts, first, second = np.split(sums, [1, 1 + _DIMENSIONS], axis=2)
        first[1] *= self.parity
        return counts, first, second


def _points(descriptors: Floats, places: Floats, basis: Floats, offset: Floats) -> Floats:
    return np.concatenate([_core.project(descriptors, basis) - offset, places], axis=1)


def _principal_components(
    descriptors: Floats, mirror: NDArray[np.float64]
) -> tuple[Floats, Floats, Floats]:
    """Whitening basis, offset and parity for the descriptors with their mirror images."""
    mean = descriptors.mean(axis=0, dtype=np.float64)
    mean = (mean + mean @ mirror) / 2
    centred = descriptors - mean.astype(np.float32)
    covariance = (centred.T @ centred).astype(np.float64) / len(centred)
    signs, axes = np.linalg.eigh(mirror)
    halves = [axes[:, signs < 0], axes[:, signs > 0]]
    solutions = [np.linalg.eigh(half.T @ covariance @ half) for half in halves]
    variances = np.concatenate([solution.eigenvalues for solution in solutions])
    basis = np.hstack([half @ s.eigenvectors for half, s in zip(halves, solutions, strict=True)])
    best = np.argsort(-variances, kind="stable")[:COMPONENTS]
    basis = basis[:, best] / np.sqrt(variances[best].clip(0) + 1e-6)
    return (
        np.ascontiguousarray(basis, np.float32),
        (mean @ basis).astype(np.float32),
        np.sign(signs[best]).astype(np.float32),
    )
