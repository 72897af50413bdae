"""The command line of a benchmark: run its sections, keep their rows, and rewrite its page."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Mapping

from kinetrace.files import atomic_write

from . import ROOT
from .machine import describe_run
from .pages import fill_markers
from .results import Results, Row, load_results, save_results
from .speed.targets import Target

QUICK_FOLDER = "build/bench-quick"


def run_sections(
    name: str,
    description: str,
    sections: Mapping[str, Callable[[bool], list[Row]]],
    page: str,
    page_parts: Callable[[Results], Mapping[str, str]],
    targets: Callable[[Results], Iterable[Target]],
) -> None:
    """A section is told whether to be quick."""
    parser = argparse.ArgumentParser(prog=f"python -m bench.{name}", description=description)
    parser.add_argument(
        "--only",
        nargs="*",
        choices=sections,
        default=sections,
        metavar="SECTION",
        help=f"run these and keep the other results: {', '.join(sections)}",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"check on tiny inputs that it all works, and write in {QUICK_FOLDER}",
    )
    arguments, run = parser.parse_args(), describe_run()
    out = ROOT / QUICK_FOLDER if arguments.quick else ROOT
    file = out / f"bench/results/{name}.json"
    for section in arguments.only:
        start = time.perf_counter()
        rows = sections[section](arguments.quick)
        save_results(file, load_results(file) | {section: {"run": run, "rows": rows}})
        print(f"{section}: {time.perf_counter() - start:.0f} s", file=sys.stderr)

    results = load_results(file)
    text = fill_markers((ROOT / page).read_text("utf-8"), page_parts(results))
    with atomic_write(out / page) as output:
        output.write(text.encode())
    for target in targets(results):
        verdict, what = "met" if target.met else "MISSED", target.what.replace("`", "")
        print(f"{verdict:6} {target.measured:7.2f}  {target.bound:12}  {what}")
    if missing := [section for section in sections if section not in results]:
        print(f"Not measured: {', '.join(missing)}.")
    if arguments.quick:
        print("The inputs were tiny, so these figures mean nothing.")
