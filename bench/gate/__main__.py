"""Measures the gate before the decoder, and writes the results and the docs' tables."""

import math
from collections.abc import Iterator
from itertools import islice

from tests.support.surveillance import judge

from ..data import data_files
from ..pages import provenance, table
from ..results import Results, Row, rows_of
from ..runner import run, sections
from ..speed.decoding import PYAV
from ..speed.timing import OURS
from ..target import Target
from . import costs
from .costs import UNGATED
from .footage import FPS, encoded, held_out

AS_STORED = "Public videos, as stored"


def events(quick: bool) -> list[Row]:
    trials = [
        (footage.kind, encoding.encoder, encoded("held-out", footage, encoding))
        for footage, encoding in islice(held_out(), 1 if quick else None)
    ]
    for folder in () if quick else ("long", "people", "outdoor"):
        trials += [(AS_STORED, "x264", path) for path in data_files(f"{folder}/*.mp4")]
    return [
        {"kind": kind, "encoder": encoder, "file": path.stem, **judge(path)}
        for kind, encoder, path in trials
    ]


def _events_line(kind: str, encoder: str, rows: list[Row]) -> Row:
    def total(key: str) -> int:
        return sum(len(row[key]) if isinstance(row[key], list) else row[key] for row in rows)

    return {
        "Footage": kind,
        "Encoder": encoder,
        "Files": len(rows),
        "Frames skipped": f"{total('skipped') / total('frames'):.0%}",
        "Events": total("events"),
        "After a sleep": total("woken"),
        "Found": total("events") - total("missed"),
        "Moved": total("missed") - total("lost"),
        "Lost": total("lost"),
        "Added": total("added"),
    }


def page_parts(results: Results) -> dict[str, str]:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows_of(results, "events"):
        groups.setdefault((row["kind"], row["encoder"]), []).append(row)
    speed = [
        {
            "Codec": row["codec"],
            "Scene": row["scene"],
            **{
                f"`{name}`" if name == UNGATED else name: f"{row['frames'] / FPS / seconds:.1f}"
                for name, seconds in row["seconds"].items()
            },
            "kinetrace over PyAV": f"{row['seconds'][PYAV] / row['seconds'][OURS]:.1f}",
        }
        for row in rows_of(results, "speed")
    ]
    cameras = [
        {
            "Codec": row["codec"],
            "Core in use, first 12 s": f"{row['starting']:.0%}",
            "All still": f"{row['still']:.0%}",
            "One awake": f"{row['awake']:.0%}",
            "Dropped frames": row["dropped"],
            "False alerts": row["false"],
            "Delay of the alert, s": "over 4" if row["delay"] is None else f"{row['delay']:.1f}",
        }
        for row in rows_of(results, "cameras")
    ]
    return {
        "speed": table(speed),
        "cameras": table(cameras),
        "events": table([_events_line(*key, rows) for key, rows in groups.items()]),
        "run": provenance(results),
    }


def targets(results: Results) -> Iterator[Target]:
    for row in rows_of(results, "speed"):
        what, seconds = f"{row['codec']}, {row['scene']}", row["seconds"]
        if least := {"still": 8, "busy a tenth": 3.5}.get(row["scene"]):
            yield Target(f"{what}: speed over PyAV's", seconds[PYAV] / seconds[OURS], low=least)
        else:
            yield Target(f"{what}: time over {UNGATED}", seconds[OURS] / seconds[UNGATED], high=1.1)
    for row in rows_of(results, "cameras"):
        what = f"{row['cameras']} {row['codec']} cameras"
        yield Target(f"{what}: share of a core while still", row["still"], high=0.95)
        yield Target(f"{what}: dropped frames", row["dropped"], high=0)
        yield Target(f"{what}: delay of the alert, s", row["delay"] or math.inf, high=3)
    if rows := rows_of(results, "events"):
        yield Target("Events lost or moved", sum(len(row["missed"]) for row in rows), high=0)


if __name__ == "__main__":
    parts = sections({"events": events, "speed": costs.speed, "cameras": costs.cameras})
    run("gate", __doc__, parts, "docs/gate-figures.md", page_parts, targets)
