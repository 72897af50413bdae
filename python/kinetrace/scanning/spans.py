"""Stretches of time with what is known of them, kept as sums so that they join in fixed memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.scanning.activity import Moment


@dataclass(frozen=True, eq=False)
class Span:
    start: float
    end: float
    wall_start: datetime | None
    moving: float
    """The seconds in which something moved."""
    peak: tuple[float, float]
    """The greatest share of the picture that moved, and when."""
    judged: float = 0.0
    """The seconds that the model has judged. The next two are sums over those."""
    probabilities: NDArray[np.float64] = field(default_factory=lambda: np.zeros(()))
    odds: float = 0.0
    """Of the exponential of the familiarity, so a mean under one is unknown. An action's start and
    end are unlike most training clips, and on this scale its best windows count the most."""

    @classmethod
    def of(cls, moments: Sequence[Moment]) -> Self:
        first = moments[0]
        moving = sum(moment.end - moment.start for moment in moments if moment.amount)
        peak = max((moment.amount, moment.start) for moment in moments)
        return cls(first.start, moments[-1].end, first.view.wall, moving, peak)

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def __add__(self, later: "Span") -> "Span":
        return Span(
            self.start,
            later.end,
            self.wall_start,
            self.moving + later.moving,
            max(self.peak, later.peak),
            self.judged + later.judged,
            self.probabilities + later.probabilities,
            self.odds + later.odds,
        )
