"""The time and memory that tracking takes, on one core."""

import tempfile
from pathlib import Path

import cv2

from kinetrace import read_frames, track
from kinetrace.video import probe
from kinetrace.video.clip import Pixels

from ..data import data_files
from ..results import Row
from ..speed.fresh import in_fresh_process, stream
from ..speed.length import looped
from ..speed.timing import OURS, Race, measure

GREY, COLOUR = "MOG2, grey", "MOG2, colour"


def speed(quick: bool) -> list[Row]:
    """From decoded frames at their full size. MOG2 gives only masks, and kinetrace whole tracks."""
    [video], count = data_files("people/pets.mp4"), 20 if quick else None
    grey, colour = read_frames(video)[:count], read_frames(video, color="rgb")[:count]
    contenders = {
        OURS: lambda _: list(track(grey, fps=7)),
        GREY: lambda _: _mog2(grey),
        COLOUR: lambda _: _mog2(colour),
    }
    return measure(Race(len(grey), contenders, (1,)), 1 if quick else 3)


def memory(quick: bool) -> list[Row]:
    """The street, played again and again."""
    [video], rows = data_files("people/pets.mp4"), []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "long.mp4")
        for minutes in (0.5, 1) if quick else (2, 20):
            looped(video, path, minutes * 60 / probe(video).duration)
            rows.append({"minutes": minutes, **in_fresh_process(stream, "track", path)})
    return rows


def _mog2(frames: Pixels) -> None:
    background = cv2.createBackgroundSubtractorMOG2()
    for frame in frames:
        background.apply(frame)
