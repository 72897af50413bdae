"""The results as the tables of docs/clusters.md, and as targets."""

from collections.abc import Iterator

from ..pages import provenance, table
from ..results import Results, rows_of
from ..target import Target


def page_parts(results: Results) -> dict[str, str]:
    costs = [
        {
            "Clips": f"{row['clips']:,}",
            "Seconds": f"{row['seconds']:.0f}",
            "CPU seconds": f"{row['cpu_seconds']:.0f}",
            "Peak memory, GB": f"{row['peak_bytes'] / 1e9:.2f}",
            "Cache, GB": f"{row['cache_bytes'] / 1e9:.2f}",
        }
        for row in rows_of(results, "train")
    ]
    return {"costs": table(costs), "run": provenance(results)}


def targets(results: Results) -> Iterator[Target]:
    if rows := rows_of(results, "train"):
        few, many = rows
        for key, what in (("seconds", "time"), ("cpu_seconds", "CPU time")):
            yield Target(f"Ten times the clips: {what}", many[key] / few[key], high=12)
        yield Target("Peak memory, GB", many["peak_bytes"] / 1e9, high=4)
