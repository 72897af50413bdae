"""The results as the tables of docs/clusters.md, and as targets."""

from collections.abc import Iterator

from ..pages import provenance, table
from ..results import Results, rows_of
from ..target import Target
from .costs import RUNS


def page_parts(results: Results) -> dict[str, str]:
    costs = [
        {
            "Command": run.title,
            "Clips": f"{row['clips']:,}",
            "Seconds": f"{row['seconds']:.0f}",
            "CPU seconds": f"{row['cpu_seconds']:.0f}",
            "Peak memory, GB": f"{row['peak_bytes'] / 1e9:.2f}",
            "Cache, GB": f"{row['cache_bytes'] / 1e9:.2f}",
        }
        for name, run in RUNS.items()
        for row in rows_of(results, name)
    ]
    missing = ", ".join(run.title for name, run in RUNS.items() if name not in results)
    note = f"\n\nNot measured: {missing}." if costs and missing else ""
    return {"costs": table(costs) + note, "run": provenance(results)}


def targets(results: Results) -> Iterator[Target]:
    """Those of the sections that have been run."""
    for name, run in RUNS.items():
        if rows := rows_of(results, name):
            few, many = rows
            for key, what in (("seconds", "time"), ("cpu_seconds", "CPU time")):
                ratio = many[key] / few[key]
                yield Target(f"{run.title}, ten times the clips: {what}", ratio, high=12)
            yield Target(f"{run.title}: peak memory, GB", many["peak_bytes"] / 1e9, high=4)
