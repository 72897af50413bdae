"""The alarms that a scan would give at each of many thresholds, from one scan.

Worker processes import this, so it stays clear of scikit-learn.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kinetrace.errors import KinetraceError, VideoError
from kinetrace.recognizer import Model
from kinetrace.results import Event
from kinetrace.scanning.runner import scan
from kinetrace.scanning.selection import Selection
from kinetrace.video import Clip


class Alarm(NamedTuple):
    """The announcement of an event's start."""

    time: float
    """When the scan gave it, in seconds of the recording."""
    start: float
    """When it said that the event began."""
    score: float
    """What a threshold was held against."""


class Replay(NamedTuple):
    seconds: float
    alarms: dict[str, dict[float, list[Alarm]]]
    """By label and threshold."""
    losses: tuple[str, ...]


def replay_scan(
    model: Model,
    thresholds: Mapping[str, Sequence[float]],
    arguments: Mapping[str, Any],
    recording: Clip,
) -> Replay | KinetraceError:
    """For each label and threshold, what `scan` would announce if it chose that label alone."""
    try:
        with scan(model, recording, updates=True, **arguments) as events:
            stream = [(events.seconds, event) for event in events]
    except KinetraceError as error:
        # A new error, because the old one's traceback holds frames.
        return VideoError(str(error) if recording.name in str(error) else f"{recording}: {error}")
    alarms = {}
    for label, own in thresholds.items():
        ids = {event.id for _, event in stream if event.label == label}
        told = [(time, event) for time, event in stream if event.id in ids]
        alarms[label] = {threshold: list(_alarms(told, label, threshold)) for threshold in own}
    return Replay(events.seconds, alarms, tuple(events.footage.losses))


def _alarms(stream: Sequence[tuple[float, Event]], label: str, threshold: float) -> Iterator[Alarm]:
    selection = Selection([label], {label: threshold})
    for time, event in stream:
        for chosen in selection.push(event):
            if chosen.state == "start":
                yield Alarm(time, chosen.start, max(chosen.score, chosen.top_score))
