"""Times kinetrace beside its peers, and writes the results, the plot and the docs' tables."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from kinetrace.files import atomic_write

from .. import ROOT
from ..machine import describe_run
from ..pages import fill_markers
from ..results import Row, distinct_runs, load_results, save_results
from . import datasets, decoding, encoder, growth, length, search, stored
from .inputs import FULL, QUICK, Inputs
from .plot import save_plot
from .tables import page_parts
from .targets import targets
from .timing import at_each_size

SECTIONS: dict[str, Callable[[Inputs], list[Row]]] = {
    "growth": partial(at_each_size, growth.growth_patterns),
    "median": partial(at_each_size, growth.median_background),
    "foreground": partial(at_each_size, growth.foreground),
    "search": partial(at_each_size, search.speed),
    "error": search.error,
    "encoder": partial(at_each_size, encoder.encode),
    "decoding": partial(at_each_size, decoding.from_path),
    "parser": stored.parser,
    "pans": stored.pans,
    "length": length.ten_times,
    "jobs": datasets.jobs,
    "sweep": datasets.sweep,
}
RESULTS, PAGE, PLOT = "bench/results/speed.json", "docs/benchmarks.md", "docs/speed.png"
QUICK_FOLDER = "build/bench-quick"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=SECTIONS,
        metavar="SECTION",
        help=f"run these and keep the other results: {', '.join(SECTIONS)}",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"check on tiny inputs that it all works, and write in {QUICK_FOLDER}",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    plan, out = (QUICK, ROOT / QUICK_FOLDER) if arguments.quick else (FULL, ROOT)
    results, run = load_results(out / RESULTS), describe_run()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(plan, Path(scratch))
        for name in arguments.only or SECTIONS:
            start = time.perf_counter()
            results[name] = {"run": run, "rows": SECTIONS[name](inputs)}
            save_results(out / RESULTS, results)
            print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)

    page = fill_markers((ROOT / PAGE).read_text("utf-8"), page_parts(results))
    with atomic_write(out / PAGE) as file:
        file.write(page.encode())
    save_plot(out / PLOT, results)

    for target in targets(results):
        verdict, what = "met" if target.met else "MISSED", target.what.replace("`", "")
        print(f"{verdict:6} {target.measured:7.2f}  {target.bound:12}  {what}")
    if missing := [name for name in SECTIONS if name not in results]:
        print(f"Not measured: {', '.join(missing)}.")
    if len(runs := distinct_runs(results)) > 1:
        print(f"These come from {len(runs)} different runs.")
    if arguments.quick:
        print("The inputs were tiny, so these figures mean nothing.")


if __name__ == "__main__":
    main()
