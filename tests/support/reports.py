"""Made-up evaluations and scans, for testing what is written of them."""

from datetime import datetime, timedelta, timezone
from functools import partial
from types import SimpleNamespace

import numpy as np

from kinetrace.evaluation import ClipResult, Evaluation, FoldScore
from kinetrace.report import ScanOutputs
from kinetrace.results import Box, Event
from kinetrace.video import resize
from kinetrace.video.frames import encode_frames

HOSTILE = [
    "<img src=http://example.invalid/x onerror=alert(1)>",
    "</style></title><script>alert(1)</script>",
    "\"a\" & 'b' --> {{ 7 * 7 }}",
    "=1+1",
    "two\n\nlines",
    "caf\udce9",
    "../x",
    "W" * 300,
]
SHOWN = [name.replace("\n", "\\n").replace("\udce9", "\\udce9") for name in HOSTILE]
ORIGIN = datetime(2031, 5, 1, 22, 10, 5, tzinfo=timezone(timedelta(hours=2)))


def made_up_evaluation(classes, clips, *, method="motion", right=0.7, tests=12, seed=0):
    """Three folds, in which each class is tested `tests` times."""
    random = np.random.default_rng(seed)
    predictions = []
    for own, label in enumerate(classes):
        for number in range(tests):
            said = own if random.random() < right else (own + random.geometric(0.4)) % len(classes)
            clip, fold = clips[len(predictions) % len(clips)], str(number % 3)
            predictions.append(ClipResult(clip, "", fold, label, classes[said], random.random()))
    folds = []
    for name in "012":
        hits = [p.label == p.predicted for p in predictions if p.fold == name]
        folds.append(FoldScore(name, np.mean(hits), len(predictions) - len(hits), len(hits)))
    return Evaluation(method, "3 folds over 9 groups.", list(classes), folds, predictions, [], [])


def event(start, label="walk", seconds=2.0, *, live=False, track=None, box=(10, 8, 20, 30)):
    wall = ORIGIN + timedelta(seconds=start) if live else None
    subject = {} if track is None else {"track": track, "box": Box(*box)}
    return Event(start, start + seconds, label, 0.875, start + seconds / 2, wall, **subject)


def _pixels(frame, size=None, color="gray"):
    assert color == "rgb"
    return resize(frame, size or frame.shape[:2])


def record(scan, **outputs):
    ScanOutputs(scan.footage.name, **outputs).record(scan)


class MadeUpScan:
    """Gives `events`, raising any that is an error. A frame's level is ten times its time."""

    def __init__(self, events, name="porch.mp4", *, live=False, size=(48, 64)):
        self._events, self._size, self.seconds = events, size, 0.0
        self.footage = SimpleNamespace(
            name=str(name),
            live=live,
            duration=None,
            dropped=0,
            reconnects=0,
            losses=[],
            excerpt=self.excerpt,
            lead_in=0.0,
            hold=self._hold,
        )
        self.ignored, self.name, self.source, self.passed_over = [], str(name), name, 0.0

    def __iter__(self):
        self.seconds = 60.0 if self._events == [] else 0.0
        for item in self._events:
            if isinstance(item, BaseException):
                raise item
            self.seconds = item.end + 1
            yield item

    def _hold(self, start, end, lead_in, ignored):
        return partial(encode_frames, self.excerpt(max(start - lead_in, 0), end), ignored)

    def snapshot(self, event):
        return next(self.excerpt(event.peak, event.end), None)

    def excerpt(self, start, end):
        for time in np.arange(start, end - 1e-6, 0.2).tolist():
            frame = np.full((*self._size, 3), round(10 * time) % 256, np.uint8)
            yield SimpleNamespace(
                time=time,
                size=self._size,
                pixels=partial(_pixels, frame),
                _convert=None,
            )
