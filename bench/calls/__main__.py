"""Times every public function and command against its floor, and ranks them in the docs."""

import os
import tempfile
from functools import partial
from pathlib import Path

from ..pages import provenance, table
from ..results import Results, Row, rows_of
from ..runner import run, sections
from .calls import EXEMPT, GROUPS
from .measure import measure, untimed

_WORST = 12


def page_parts(results: Results) -> dict[str, str]:
    rows = [row for name in GROUPS for row in rows_of(results, name)]
    return {
        "ratio": _ranked(sorted(rows, key=_ratio, reverse=True)),
        "lost": _ranked(sorted(rows, key=lambda row: row["floor_seconds"] - row["seconds"])),
        **{name: _by_size(rows_of(results, name)) for name in GROUPS},
        "exempt": table([{"Name": f"`{name}`", "Why": why} for name, why in EXEMPT.items()]),
        "run": provenance(results),
    }


def _ranked(rows: list[Row]) -> str:
    return table(
        [_named(row) | {"Input": row["size"], "Cost": _cost(row)} for row in rows[:_WORST]]
    )


def _by_size(rows: list[Row]) -> str:
    lines: dict[str, dict[str, str]] = {}
    for row in rows:
        lines.setdefault(row["call"], _named(row))[row["size"]] = _cost(row)
    return table(list(lines.values()))


def _named(row: Row) -> dict[str, str]:
    return {"Call": f"`{row['call']}`", "Floor": f"`{row['floor']}`"}


def _ratio(row: Row) -> float:
    return float(row["seconds"] / row["floor_seconds"])


def _cost(row: Row) -> str:
    return f"{1000 * row['seconds']:,.1f} ms ({_ratio(row):,.1f}x)"


if __name__ == "__main__":
    if missing := untimed():
        raise SystemExit(f"time these in calls.py, or exempt them: {', '.join(sorted(missing))}")
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the default of every `jobs`
    with tempfile.TemporaryDirectory() as scratch:
        parts = {name: partial(measure, group, Path(scratch)) for name, group in GROUPS.items()}
        run("calls", __doc__, sections(parts), "docs/call-costs.md", page_parts)
