"""The results as the tables of docs/benchmarks.md."""

from ..pages import provenance, table
from ..results import Results, Row, rows_of
from ..target import verdicts
from .starting import NEEDED, PREDICT
from .targets import targets
from .timing import OURS


def page_parts(results: Results) -> dict[str, str]:
    one_job = rows_of(results, "jobs")[:1]
    layouts = {
        **dict.fromkeys(("growth", "median", "foreground", "search", "encoder", "decoding"), _race),
        **dict.fromkeys(("out", "views"), _race),
        "error": _error,
        **dict.fromkeys(("parser", "vectors"), lambda row: {"File": row["file"], **_race(row)}),
        "pans": _pans,
        "jobs": lambda row: _jobs(row, *one_job),
        "length": _length,
        "sweep": _sweep,
        "import": _import,
    }
    return {
        "run": provenance(results),
        "targets": f"![This page as charts](speed.png)\n\n{verdicts(targets(results))}",
        **{name: table([lay(r) for r in rows_of(results, name)]) for name, lay in layouts.items()},
    }


def _race(row: Row) -> Row:
    """Frames a second, and in brackets each time over the first contender's."""
    first = next(iter(row["seconds"]))
    cells = {"Size": row["size"], "Frames": row["frames"], "Threads": row["threads"]}
    for name, seconds in row["seconds"].items():
        rate = row["frames"] / seconds
        ratio = "" if name == first else f" ({seconds / row['seconds'][first]:.2f})"
        cells[name] = f"{rate:,.{0 if rate >= 100 else 1}f}{ratio}"
    return cells


def _error(row: Row) -> Row:
    errors = {name: f"{error:.3f}" for name, error in row["error"].items()}
    return {"Size": row["size"], "Motion": row["kind"], "Scenes": row["scenes"], **errors}


def _pans(row: Row) -> Row:
    return {
        "Encoding": row["encoding"],
        "Valid blocks, %": f"{100 * row['valid']:.0f}",
        "Median error": f"{row['median']:.2f}",
        "Mean error": f"{row['mean']:.2f}",
        "Within a pixel, %": f"{100 * row['within_a_pixel']:.1f}",
    }


def _jobs(row: Row, one_job: Row) -> Row:
    seconds = row["seconds"][OURS]
    return {
        "Method": f"`{row['method']}`",
        "Clips": row["clips"],
        "Jobs": row["threads"],
        "Seconds": f"{seconds:.2f}",
        "Speed over one job": f"{one_job['seconds'][OURS] / seconds:.2f}",
    }


def _length(row: Row) -> Row:
    return {
        "Function": f"`{row['function']}`",
        "Size": row["size"],
        "Frames": row["frames"],
        "Seconds": f"{row['seconds']['short']:.3f}",
        "Seconds, ten times": f"{row['seconds']['long']:.3f}",
        "Peak MiB": f"{row['peak_mib']['short']:.1f}",
        "Peak MiB, ten times": f"{row['peak_mib']['long']:.1f}",
    }


def _sweep(row: Row) -> Row:
    return {
        "Videos": row["videos"],
        "RGB: load, s": f"{row['rgb']['seconds']:.1f}",
        "RGB: peak MiB": f"{row['rgb']['peak_mib']:,.0f}",
        "Growth: extract, s": f"{row['growth']['seconds']:.1f}",
        "Growth: train, s": f"{row['growth']['training_seconds']:.2f}",
        "Growth: peak MiB": f"{row['growth']['peak_mib']:,.0f}",
    }


def _import(row: Row) -> Row:
    names = {NEEDED: f"`import {NEEDED}`", OURS: f"`import {OURS}`", PREDICT: "`kinetrace predict`"}
    return {f"{names[key]}, s": f"{seconds:.3f}" for key, seconds in row["seconds"].items()}
