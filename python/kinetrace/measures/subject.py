"""The meter of one subject, which measures motion in a tight and a wide view of it."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kinetrace.errors import InputError
from kinetrace.measures.framing import (
    Change,
    Cutout,
    Drift,
    Edges,
    Lens,
    Stage,
    find_drift,
    locate_change,
    people_of,
)
from kinetrace.measures.motion import MotionMeter
from kinetrace.results import Box
from kinetrace.storage import Arrays, nested
from kinetrace.tracking.subjects import Subject, in_contact
from kinetrace.video.clip import TimedFrame
from kinetrace.video.frames import DEFAULT_SIZE, least_gap, thin_out
from kinetrace.video.views import View

# At the default working size.
LENSES = {"tight": Lens(stature=80, margin=0.25), "wide": Lens(stature=48, margin=1.0)}
VIEW_RATE = 12.5
"""The frames a second that the views are thinned to. More cost time and gain nothing."""
VIEW_ARRAYS = ("elapsed", "frame_size", "vectors", "camera", "edges", "templates")
"""What a window has of each view, under the name `VIEW/ARRAY`."""


class _Look(NamedTuple):
    time: float
    cutouts: list[Cutout]
    """One for each lens."""
    box: Box
    people: list[Edges]
    since: float = -math.inf
    """The time of the frame before it in a view, with which the next two compare it."""
    drift: Drift = Drift()
    change: Change | None = None


class SubjectMeter:
    """Is shown one subject in each frame, and gives the arrays of any run of those frames.

    As with a `Meter`, a window depends on no frame outside it. Its views are placed for that window
    alone, so windows share only the cutting out.
    """

    seen: list[TimedFrame]
    """The tight view of the last window."""

    def __init__(self, motion: MotionMeter) -> None:
        """`motion` has the settings that the views are measured with."""
        self._motion, self.seen = motion, []
        zoom = (motion.size or DEFAULT_SIZE) / DEFAULT_SIZE
        self._lenses = [lens._replace(stature=zoom * lens.stature) for lens in LENSES.values()]
        self._looks: deque[_Look] = deque()
        self.held_bytes = 0

    def look(self, view: View, subject: Subject, others: Sequence[Subject]) -> None:
        """Takes the next frame. `others` may include the subject itself."""
        box, frame = subject.box, view.full_grey
        strangers = [o.box for o in others if o is not subject and not in_contact(box, o.box)]
        people = people_of(box, strangers)
        tight, wide = cutouts = [Cutout.of(frame, box, lens) for lens in self._lenses]
        look, latest = _Look(view.time, cutouts, box, people), view.time - least_gap(VIEW_RATE)
        if earlier := next((each for each in reversed(self._looks) if each.time <= latest), None):
            drift = find_drift(earlier.cutouts[1], wide, people)
            change = locate_change(earlier.cutouts[0], tight, people, drift)
            look = look._replace(since=earlier.time, drift=drift, change=change)
        self._looks.append(look)
        self.held_bytes += _bytes(look)

    def forget(self, before: float) -> None:
        """Frees the frames before this time."""
        while self._looks and self._looks[0].time < before:
            self.held_bytes -= _bytes(self._looks.popleft())

    def window(self, start: float = -math.inf, end: float = math.inf) -> Arrays:
        """The arrays of the frames with `start <= time < end`, of which there are at least two."""
        looks = [look for look in self._looks if start <= look.time < end]
        if len(looks) < 2:
            raise InputError("a window needs at least two frames")
        changes = [look.change for look in looks if look.change and look.since >= looks[0].time]
        stage = Stage.of(changes, [look.box for look in looks])
        thinned = [look for _, look in thin_out(((k.time, k) for k in looks), VIEW_RATE)]
        looks = thinned if len(thinned) > 1 else [looks[0], looks[-1]]
        tight, wide = (_film(stage, lens, index, looks) for index, lens in enumerate(self._lenses))
        self.seen = tight
        views = {"tight": self._measure(tight), "wide": self._measure(wide)}
        arrays = nested({view: {n: views[view][n] for n in VIEW_ARRAYS} for view in views})
        summaries = {name: views["tight"][name] for name in ("times", "moves")}
        return {**arrays, **summaries, "fixed": np.array(True)}

    def _measure(self, film: Sequence[TimedFrame]) -> Arrays:
        meter = self._motion.fresh()
        for time, frame in film:
            meter.push(frame, time)
        return meter.window()


def _film(stage: Stage, lens: Lens, index: int, looks: Sequence[_Look]) -> list[TimedFrame]:
    drifts = accumulate((look.drift for look in looks[1:]), Drift.then, initial=Drift())
    shots = [(k.cutouts[index], k.people, drift) for k, drift in zip(looks, drifts, strict=True)]
    frames = stage.film(lens, shots)
    return [(look.time, frame) for look, frame in zip(looks, frames, strict=True)]


def _bytes(look: _Look) -> int:
    return sum(cutout.pixels.nbytes for cutout in look.cutouts)
