"""How well people are followed in public videos."""

from collections import Counter

import numpy as np
from tests.support.mot import rows_of_tracks, score_tracks

from kinetrace import iter_frames, read_frames, track
from kinetrace.tracking import Detections
from kinetrace.video import resize

from ..data import data_files
from ..results import Row
from ..speed.timing import OURS
from .peers import byte_track, mog2_boxes

MOG2, BYTE_TRACK = "MOG2 with ByteTrack", "ByteTrack"
WHOLE = "all"
_PETS_PARTS = {WHOLE: range(1, 401), "tuned on": range(1, 201), "held out": range(201, 401)}
_PETS_FPS, _STADTMITTE_FPS = 7, 25
_ON_THE_SPOT = ("bend", "jack", "pjump", "wave1", "wave2")
_HELD_OUT = ("lyova", "moshe", "shahar")


def pets(quick: bool) -> list[Row]:
    [video], truth = data_files("people/pets.mp4"), _truth("pets")
    found = {
        OURS: rows_of_tracks(track(video)),
        MOG2: byte_track(mog2_boxes(iter_frames(video, color="rgb")), _PETS_FPS),
    }
    return [
        {
            "tracker": name,
            "part": part,
            **score_tracks(truth, rows, frames[: 20 if quick else None]),
        }
        for part, frames in _PETS_PARTS.items()
        for name, rows in found.items()
    ]


def stadtmitte(quick: bool) -> list[Row]:
    """ByteTrack is given the threshold that suits it best on this very video."""
    [video], [boxes] = data_files("people/stadtmitte.mp4"), data_files("people/stadtmitte-det*")
    truth, detections = _truth("stadtmitte"), Detections(boxes)
    frames = range(1, 21 if quick else int(truth[:, 0].max()) + 1)
    given = [detections.at(frame - 1) for frame in frames]
    theirs = (
        score_tracks(truth, byte_track(given, _STADTMITTE_FPS, least), frames)
        for least in (0.15, 0.25, 0.4, 0.55)
    )
    ours = score_tracks(truth, rows_of_tracks(track(video, boxes=boxes)), frames)
    return [
        {"tracker": OURS, **ours},
        {"tracker": BYTE_TRACK, **max(theirs, key=lambda row: row["idf1"])},
    ]


def residents(quick: bool) -> list[Row]:
    """Weizmann's people who never travel: as filmed, and a third of the height of a 720p frame."""
    rng, clips, found = np.random.default_rng(0), Counter[tuple[str, str]](), Counter()
    paths = [path for path in data_files("weizmann/*/*") if path.parent.name in _ON_THE_SPOT]
    for path in paths[:: 20 if quick else 1]:
        frames = read_frames(path)
        wide = np.full((len(frames), 720, 1280), frames.mean(), np.uint8)
        top, left = rng.integers((480, 980))
        wide[:, top : top + 240, left : left + 300] = [resize(f, (240, 300)) for f in frames]
        part = "held out" if path.name.startswith(_HELD_OUT) else "tuned on"
        for size, video in (("as filmed", frames), ("small in a wide frame", wide)):
            clips[size, part] += 1
            found[size, part] += [each.frames[0] for each in track(video)] == [0]
    return [
        {"size": size, "part": part, "clips": count, "found": int(found[size, part])}
        for (size, part), count in sorted(clips.items())
    ]


def _truth(name: str) -> np.ndarray:
    return np.loadtxt(data_files(f"people/{name}.txt")[0], delimiter=",")
