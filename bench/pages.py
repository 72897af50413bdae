"""Markdown for the docs, and the marked places where it goes."""

from collections.abc import Mapping, Sequence

from .results import Results, distinct_runs


def fill_markers(page: str, parts: Mapping[str, str]) -> str:
    """`page` with each part between its `<!-- begin NAME -->` and `<!-- end NAME -->`."""
    for name, text in parts.items():
        before, begin, rest = page.partition(f"<!-- begin {name} -->")
        _, end, after = rest.partition(f"<!-- end {name} -->")
        if not end:
            raise SystemExit(f"the page lacks the markers for {name!r}")
        page = f"{before}{begin}\n\n{text}\n\n{end}{after}"
    return page


def table(rows: Sequence[Mapping[str, object]]) -> str:
    """A table whose headings are the rows' keys."""
    if not rows:
        return "Not measured."
    headings = list(rows[0])
    lines = [headings, ["---"] * len(headings), *([str(r[h]) for h in headings] for r in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def provenance(results: Results) -> str:
    """The hardware and versions behind the figures, and which come from which run."""
    runs = distinct_runs(results)
    if len(runs) == 1:
        facts = "\n".join(f"- {key}: {value}" for key, value in runs[0][0].items())
        return f"Every figure comes from one run.\n\n{facts}"
    rows = [{"sections": ", ".join(names), **run} for run, names in runs]
    return f"**The figures come from {len(runs)} different runs.**\n\n{table(rows)}"
