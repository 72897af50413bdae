"""The results as the tables of docs/cameras.md, and as targets."""

from collections.abc import Iterator
from statistics import fmean

from ..pages import provenance, table
from ..results import Results, rows_of
from ..speed.decoding import PYAV
from ..speed.timing import OURS
from ..target import Target, verdicts
from .delays import delay_table, delay_targets


def page_parts(results: Results) -> dict[str, str]:
    speed = [
        {
            "H.264 at 30 fps": row["camera"],
            "Scene": row["scene"],
            "Mean events at once": f"{row['at_once']:.1f}",
            "Times as fast as it plays": f"{row['length'] / row['seconds'][OURS]:.1f}",
            "Time over decoding alone": f"{row['seconds'][OURS] / row['seconds'][PYAV]:.2f}",
        }
        for row in rows_of(results, "speed")
    ]
    outdoor = [
        {
            "Video": row["video"],
            "Judged": "as a whole" if row["whole"] else "by subject",
            "Events": row["events"],
            "Empty time in events": "none is empty"
            if row["empty"] is None
            else f"{row['empty']:.1%}",
            "Busy time in events": f"{row['busy']:.1%}",
        }
        for row in rows_of(results, "outdoor")
    ]
    memory = [
        {"Minutes": row["minutes"], "Events": row["events"], "Peak, MiB": f"{row['peak_mib']:.0f}"}
        for row in rows_of(results, "memory")
    ]
    return {
        "run": provenance(results),
        "targets": verdicts(targets(results)),
        "outdoor": table(outdoor),
        "delays": table(delay_table(rows_of(results, "delays"))),
        "speed": table(speed),
        "memory": table(memory),
    }


def targets(results: Results) -> Iterator[Target]:
    """Those of the sections that have been run."""
    for row in rows_of(results, "long"):
        what = "Long video, " + ("no model" if row["model"] == "none" else f"{row['model']} model")
        yield Target(f"{what}: events within an empty stretch", row["in_empty"], high=0)
        yield Target(f"{what}: walks that an event overlaps, of 12", row["walks"], low=11)

    for row in rows_of(results, "outdoor"):
        if row["video"] == "tree" and not row["whole"]:
            yield Target("Tree in the wind: empty time in events, %", 100 * row["empty"], high=5)
            yield Target("Tree in the wind: busy time in events, %", 100 * row["busy"], low=85)

    if rows := rows_of(results, "joined"):
        total = {key: sum(row[key] for row in rows) for key in rows[0] if key != "person"}
        right, agree = total["right_seconds"] / total["seconds"], total["agree"] / total["clips"]
        worst = min(row["right_seconds"] / row["seconds"] for row in rows)
        yield Target("Joined clips: time with the right label, %", 100 * right, low=75)
        yield Target("The same for the hardest person, %", 100 * worst, low=75)
        yield Target("Single clips: `scan` agrees with `predict`, %", 100 * agree, low=90)

    if rows := rows_of(results, "left-out"):
        absent, known = (100 * fmean(row[key] for row in rows) for key in ("absent", "known"))
        yield Target("Clips of a class left out that get no name, %", absent, low=50)
        yield Target("Clips of the other classes that get no name, %", known, high=10)

    if rows := rows_of(results, "rendered"):
        yield Target("Rendered scenes: event F1", fmean(row["f1"] for row in rows), low=0.9)

    yield from delay_targets(rows_of(results, "delays"))

    for row in rows_of(results, "speed")[:1]:
        what = f"{row['camera']}, {row['scene']}: times as fast as it plays"
        yield Target(what, row["length"] / row["seconds"][OURS], low=2)

    if rows := rows_of(results, "memory"):
        short, long = (row["peak_mib"] for row in rows)
        yield Target("Peak memory of an hour over that of six minutes", long / short, high=1.1)
