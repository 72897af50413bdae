"""Repeats the papers' experiments on public data, and writes the results and the docs' tables."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from kinetrace.files import atomic_write

from .. import ROOT
from ..accuracy.__main__ import QUICK_FOLDER
from ..accuracy.__main__ import RESULTS as ACCURACY_RESULTS
from ..machine import describe_run
from ..pages import fill_markers
from ..results import Row, Section, load_results, save_results
from . import networks, splits, times
from .tables import page_parts

SECTIONS = ("convlstm", "recipe", "table7", "times", "splits")
RESULTS, PAGE = "bench/results/papers.json", "docs/papers.md"


def parts() -> Iterator[tuple[str, str, Callable[[bool, int], list[Row]]]]:
    """Each part's section and method, and what measures it when given `quick` and `jobs`."""
    for section, runs in networks.RUNS.items():
        for run in runs:
            yield section, run.method, partial(networks.measure, run)
    for features in times.FEATURES:
        yield "times", features, partial(times.measure, features)
    for method in splits.METHODS:
        yield "splits", method, partial(splits.measure, method)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.papers", description=__doc__)
    methods = list(dict.fromkeys(method for _, method, _ in parts()))
    for flag, metavar, choices in (
        ("--only", "SECTION", SECTIONS),
        ("--methods", "METHOD", methods),
    ):
        parser.add_argument(
            flag,
            nargs="+",
            choices=choices,
            default=choices,
            metavar=metavar,
            help=f"run only these, and keep the other results: {', '.join(choices)}",
        )
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cores to use; default 1")
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"check on tiny inputs that it all works, and write in {QUICK_FOLDER}",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    out = ROOT / QUICK_FOLDER if arguments.quick else ROOT
    run = describe_run() | {"cores used": str(arguments.jobs)}
    for section, method, measure in parts():
        if section in arguments.only and method in arguments.methods:
            name, start = f"{section} {method}", time.perf_counter()
            rows = measure(arguments.quick, arguments.jobs)
            # Read afresh, to keep what another run has added in the meantime.
            results = load_results(out / RESULTS) | {name: Section(run=run, rows=rows)}
            save_results(out / RESULTS, results)
            print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)

    results = load_results(out / RESULTS)
    tables = page_parts(results, load_results(ROOT / ACCURACY_RESULTS))
    page = fill_markers((ROOT / PAGE).read_text("utf-8"), tables)
    with atomic_write(out / PAGE) as file:
        file.write(page.encode())
    names = (f"{section} {method}" for section, method, _ in parts())
    if missing := [name for name in names if name not in results]:
        print(f"Not measured: {', '.join(missing)}.")
    if arguments.quick:
        print("The inputs were tiny, so these figures mean nothing.")


if __name__ == "__main__":
    main()
