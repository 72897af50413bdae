"""Measures accuracy on public data, and writes the results and the docs' tables."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from kinetrace.files import atomic_write

from .. import ROOT
from ..machine import describe_run
from ..pages import fill_markers
from ..results import Row, distinct_runs, load_results, save_results
from . import channels, masks, methods, scaling, times, unknown
from .methods import METHODS
from .parts import part_name, times_name
from .protocols import DATASETS, JHMDB_HEVC
from .tables import page_parts
from .targets import targets

SECTIONS = ("methods", "times", "channels", "scaling", "unknown", "masks")
ALL_DATASETS = (*DATASETS, JHMDB_HEVC)
RESULTS, PAGE = "bench/results/accuracy.json", "docs/accuracy.md"
QUICK_FOLDER = "build/bench-quick"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.accuracy", description=__doc__)
    for flag, metavar, choices, text in (
        ("--only", "SECTION", SECTIONS, "run these and keep the other results"),
        ("--methods", "METHOD", tuple(METHODS), "in methods and times, run only these"),
        (
            "--datasets",
            "DATASET",
            ALL_DATASETS,
            "in methods, times, channels and unknown, run only on these",
        ),
    ):
        parser.add_argument(
            flag,
            nargs="+",
            choices=choices,
            default=choices,
            metavar=metavar,
            help=f"{text}: {', '.join(choices)}",
        )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"check on tiny inputs that it all works, and write in {QUICK_FOLDER}",
    )
    return parser.parse_args()


def parts(
    sections: Sequence[str], method_names: Sequence[str], datasets: Sequence[str]
) -> Iterator[tuple[str, Callable[[bool], list[Row]]]]:
    """Each part's name, and what measures it when told whether to be quick."""
    for dataset in datasets:
        suited = [method for method in method_names if dataset in METHODS[method]]
        if "methods" in sections:
            for method in suited:
                yield part_name(method, dataset), partial(methods.measure, method, dataset)
        if "times" in sections:
            for method in suited:
                yield times_name(method, dataset), partial(times.measure, method, dataset)
        if "channels" in sections and dataset in DATASETS:
            yield part_name("channels", dataset), partial(channels.measure, dataset)
        if "unknown" in sections and dataset in unknown.DATASETS:
            yield part_name("unknown", dataset), partial(unknown.measure, dataset)
    if "scaling" in sections:
        yield "scaling", partial(scaling.measure, "motion")
    if "masks" in sections:
        yield "masks", masks.measure


def main() -> None:
    arguments = parse_arguments()
    out = ROOT / QUICK_FOLDER if arguments.quick else ROOT
    run = describe_run()
    for name, measure in parts(arguments.only, arguments.methods, arguments.datasets):
        start = time.perf_counter()
        rows = measure(arguments.quick)
        # Read afresh, to keep what another run has added in the meantime.
        results = load_results(out / RESULTS) | {name: {"run": run, "rows": rows}}
        save_results(out / RESULTS, results)
        print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)

    page = fill_markers((ROOT / PAGE).read_text("utf-8"), page_parts(results))
    with atomic_write(out / PAGE) as file:
        file.write(page.encode())

    for target in targets(results):
        verdict, what = "met" if target.met else "MISSED", target.what.replace("`", "")
        print(f"{verdict:6} {target.measured:7.2f}  {target.bound:12}  {what}")
    everything = parts(SECTIONS, tuple(METHODS), ALL_DATASETS)
    if missing := [name for name, _ in everything if name not in results]:
        print(f"Not measured: {', '.join(missing)}.")
    if len(runs := distinct_runs(results)) > 1:
        print(f"These come from {len(runs)} different runs.")
    if arguments.quick:
        print("The inputs were tiny, so these figures mean nothing.")


if __name__ == "__main__":
    main()
