"""Sliding a window along a shot, and asking the model about each position."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from kinetrace.checks import check_number
from kinetrace.errors import InputError
from kinetrace.extraction import Record
from kinetrace.measures.base import DEFAULT_RATE, MAX_WORKING_BYTES, Meter
from kinetrace.results import Prediction
from kinetrace.scanning.activity import Moment
from kinetrace.scanning.spans import Span
from kinetrace.storage import Arrays
from kinetrace.video.clip import Size

if TYPE_CHECKING:
    from kinetrace.recognizer import Recognizer

STEPS = 5
"""A window is this many steps long, and moves on one step at a time."""
# One odd window must not outvote those around it.
_MOST_FAMILIARITY = 3.0
# In seconds: for a model that does not know its clips' length, the bounds on one taken from that
# length, and those on any.
_USUAL_WINDOW, _DEFAULT_WINDOWS, _WINDOWS = 2.0, (1.0, 4.0), (0.2, 30.0)


class Judge:
    """A model, with the seconds that it sees at once and the rate that it works at."""

    def __init__(self, model: "Recognizer", window: float | None) -> None:
        extractors = model.features_.extractors()
        if not all(isinstance(extractor, Meter) for extractor in extractors):
            raise InputError(
                f"a {model.method_.features_name} model reads what a clip's own file stores, and "
                "cannot scan; train one with the method motion"
            )
        for extractor in extractors:
            extractor.prepare()
        if window is None:
            window = float(np.clip(model.clip_seconds_ or _USUAL_WINDOW, *_DEFAULT_WINDOWS))
        self.window = check_number("window", window, *_WINDOWS)
        self.rate = next((e.rate for e in extractors if isinstance(e, Meter)), DEFAULT_RATE)
        self.classes: list[object] = model.classes_.tolist()
        self._model = model

    def steps(self, shot: Iterable[Moment]) -> Iterator[Span]:
        """The shot a step at a time, each with the verdict on the window centred on it.

        Steps near an end take the nearest window's, and a short shot is one window.
        """
        window, verdict = None, None
        waiting: deque[Span] = deque()
        for moments in _steps(shot, self.window / STEPS):
            window = window or _Window(self._model, moments[0].view.size)
            window.add(moments)
            waiting.append(Span.of(moments))
            if window.is_full:
                verdict = window.judge()
                while len(waiting) > STEPS // 2:
                    yield _judged(waiting.popleft(), verdict)
        if window and not verdict:
            verdict = window.judge()
        yield from (_judged(span, verdict) for span in waiting)


def _steps(shot: Iterable[Moment], seconds: float) -> Iterator[list[Moment]]:
    start = math.inf

    def number(moment: Moment) -> float:
        nonlocal start
        start = min(start, moment.start)
        return (moment.start - start + 1e-6) // seconds

    return (list(moments) for _, moments in groupby(shot, number))


def _judged(span: Span, verdict: "Prediction | None") -> Span:
    if verdict is None:
        return span
    return replace(
        span,
        judged=span.seconds,
        probabilities=span.seconds * verdict.probabilities,
        odds=span.seconds * math.exp(min(verdict.familiarity, _MOST_FAMILIARITY)),
    )


class _Window:
    """The model's meters, holding the last `STEPS` steps' frames."""

    def __init__(self, model: "Recognizer", source: Size) -> None:
        self._model, self._source = model, source
        self._meters = [e.fresh() for e in model.features_.extractors() if isinstance(e, Meter)]
        self._steps: deque[list[float]] = deque(maxlen=STEPS)

    @property
    def is_full(self) -> bool:
        return len(self._steps) == STEPS

    def add(self, moments: list[Moment]) -> None:
        self._steps.append([moment.start for moment in moments])
        for meter in self._meters:
            meter.forget(self._steps[0][0])
            for moment in moments:
                pixels = moment.view.pixels(meter.shape(self._source), meter.color)
                meter.push(pixels, moment.start)
            if sum(map(len, self._steps)) * pixels.size > MAX_WORKING_BYTES:
                raise InputError(
                    f"a window of this model's frames takes over {MAX_WORKING_BYTES >> 30} GiB; "
                    "give a shorter window, or train with a smaller size or fps"
                )

    def judge(self) -> "Prediction | None":
        """None for a single frame."""
        if sum(map(len, self._steps)) < 2:
            return None
        arrays: Arrays = {}
        for meter in self._meters:
            arrays |= meter.window()
        return self._model.recognize([Record(frozenset(self._meters), arrays)])[0]
