"""Repeats the papers' experiments on public data, and writes the results and the docs' tables."""

from collections.abc import Iterator
from functools import partial

from ..results import load_results, results_file
from ..runner import Measure, Part, run
from . import networks, splits, times
from .tables import page_parts


def parts() -> Iterator[Part]:
    def part(section: str, method: str, measure: Measure) -> Part:
        return Part(f"{section} {method}", measure, section, method)

    for section, runs in networks.RUNS.items():
        yield from (part(section, each.method, partial(networks.measure, each)) for each in runs)
    yield from (part("times", name, partial(times.measure, name)) for name in times.FEATURES)
    yield from (part("splits", name, partial(splits.measure, name)) for name in splits.METHODS)


if __name__ == "__main__":
    run(
        "papers",
        __doc__,
        list(parts()),
        "docs/papers.md",
        lambda results: page_parts(results, load_results(results_file("accuracy"))),
    )
