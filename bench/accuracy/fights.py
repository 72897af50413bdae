"""Accuracy on fights, and whether a scan still finds them when someone walks nearer the camera."""

import numpy as np

import kinetrace
from kinetrace import Box, Recognizer, scan
from kinetrace.video import iter_timed_frames
from kinetrace.video.clip import Pixels

from ..data import data_files
from ..results import Row
from .montage import FRAME, events_in, montage, scaled
from .protocols import Protocol
from .rare import RARE as FIGHT

# The share of the frame's height that each clip fills. A walker is half as tall as their clip.
_FIGHT_SHARE, _WALKER_SHARE = 0.5, 1.0


def measure(quick: bool) -> list[Row]:
    """A row for each clip, from the fold that tests its source video."""
    protocol = Protocol(kinetrace.load_dataset(data_files("fights/clips.csv")[0]))
    dataset, walks = protocol.dataset, data_files("weizmann/walk/*")
    records, rows = protocol.records(Recognizer()), []
    for fold in protocol.split()[: 1 if quick else None]:
        model = protocol.fit(Recognizer(), records, fold)
        test = fold.test[: 2 if quick else None]
        right = {}
        for name, whole in (("whole", True), ("following", False)):
            scores = model.set_params(whole=whole).predict_proba([records[i] for i in test])
            right[name] = model.classes_[scores.argmax(axis=1)] == [dataset.labels[i] for i in test]
        for place, index in enumerate(test):
            row: Row = {"fold": fold.name, "source": (dataset.groups or [])[index]}
            row |= {name: bool(each[place]) for name, each in right.items()}
            if dataset.labels[index] == FIGHT:
                walk = kinetrace.read_frames(walks[index % len(walks)])
                row |= _found(model, dataset.clips[index], walk)
            rows.append(row)
    return rows


def _found(model: Recognizer, fight: kinetrace.Clip, walk: Pixels) -> dict[str, bool]:
    """Whether a scan finds the fight alone and, if it does, beside the walker."""
    if all(event.label != FIGHT for event in scan(model, fight)):
        return {"alone": False}
    times, pictures = zip(*iter_timed_frames(fight), strict=True)
    clips = [
        np.array(pictures),
        walk[np.minimum(np.multiply(times, 25).astype(int), len(walk) - 1)],
    ]
    (height, width), (_, walk_width) = scaled(clips[0], _FIGHT_SHARE), scaled(walk, _WALKER_SHARE)
    places = [Box(0, FRAME[0] // 8, width, height), Box(width, 0, walk_width, FRAME[0])]
    events = scan(model, montage(clips, places), fps=(len(times) - 1) / (times[-1] - times[0]))
    beside = any(event.label == FIGHT for event in events_in(list(events), places[0]))
    return {"alone": True, "beside": beside}


def percent(rows: list[Row], key: str) -> float:
    """Of the rows that have the key."""
    values = [row[key] for row in rows if key in row]
    return 100 * sum(values) / max(len(values), 1)
