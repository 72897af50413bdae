"""The results as the tables of docs/tracking.md, and as targets."""

from collections.abc import Iterator

from ..pages import provenance, table
from ..results import Results, Row, rows_of
from ..speed.timing import OURS
from ..target import Target, verdicts
from .costs import GREY
from .people import WHOLE


def page_parts(results: Results) -> dict[str, str]:
    residents = [
        {"Clip": row["size"], "People": row["part"], "Right": f"{row['found']} of {row['clips']}"}
        for row in rows_of(results, "residents")
    ]
    speed = [
        {"Method": name, "Milliseconds a frame": f"{1000 * seconds / row['frames']:.2f}"}
        for row in rows_of(results, "speed")
        for name, seconds in row["seconds"].items()
    ]
    return {
        "run": provenance(results),
        "targets": verdicts(targets(results)),
        "pets": table(
            [{"Frames": row["part"], **_scores(row)} for row in rows_of(results, "pets")]
        ),
        "stadtmitte": table(list(map(_scores, rows_of(results, "stadtmitte")))),
        "residents": table(residents),
        "speed": table(speed),
    }


def targets(results: Results) -> Iterator[Target]:
    """Those of the sections that have been run."""
    for row in rows_of(results, "pets"):
        if (row["tracker"], row["part"]) == (OURS, WHOLE):
            yield Target("PETS: box F1, %", 100 * row["f1"], low=88)
            yield Target("PETS: IDF1, %", 100 * row["idf1"], low=70)

    if rows := rows_of(results, "stadtmitte"):
        ours, theirs = (100 * row["idf1"] for row in rows)
        yield Target("Stadtmitte's detections: points of IDF1 over ByteTrack", ours - theirs, low=0)

    for row in rows_of(results, "speed"):
        seconds = row["seconds"]
        yield Target("PETS: times as fast as MOG2 on grey", seconds[GREY] / seconds[OURS], low=5)

    if rows := rows_of(results, "memory"):
        short, long = rows
        what = f"Peak memory of {long['minutes']} minutes over that of {short['minutes']}"
        yield Target(what, long["peak_mib"] / short["peak_mib"], high=1.1)


def _scores(row: Row) -> dict[str, object]:
    return {
        "Tracker": row["tracker"],
        "Box F1": f"{row['f1']:.3f}",
        "IDF1": f"{row['idf1']:.3f}",
        "Switches of id": row["switches"],
    }
