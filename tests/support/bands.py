"""A whole new kind of feature, with its meter, in one module."""

from dataclasses import dataclass

import numpy as np

from kinetrace.features.base import Part, RowFeatures
from kinetrace.measures.base import PlainMeter, WorkingSettings


@dataclass(frozen=True)
class ChangeMeter(WorkingSettings, PlainMeter):
    """How much each row of pixels changes from frame to frame."""

    name = "row-changes"
    version = 1
    outputs = ("times", "changes")

    def measure(self, timed):
        times, frames = zip(*((time, frame.astype(float)) for time, frame in timed), strict=True)
        return {"times": np.array(times), "changes": abs(np.diff(frames, axis=0)).mean(axis=2)}


@dataclass(frozen=True, eq=False)
class Bands(RowFeatures):
    """Each horizontal band's share of the change."""

    name = "bands"
    version = 1
    classifiers = ("linear", "forest")

    size: int = 32
    bands: int = 2

    def needs(self):
        return {ChangeMeter(self.size, 25): ["changes"]}

    def row(self, arrays):
        sums = np.array([band.sum() for band in np.array_split(arrays["changes"], self.bands, 1)])
        return sums / (sums.sum() or 1)

    def parts(self):
        return [Part("bands", [f"band_{number}" for number in range(self.bands)])]
