"""The command line of a benchmark: run its parts, keep their rows, and rewrite its page."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kinetrace.files import atomic_write

from . import ROOT
from .machine import describe_run
from .pages import fill_markers
from .results import Results, Row, distinct_runs, load_results, results_file, save_results
from .target import Target

QUICK_FOLDER = "build/bench-quick"

Measure = Callable[[bool], list[Row]]
"""Is told whether to be quick."""


class Part(NamedTuple):
    name: str
    measure: Measure
    section: str
    method: str | None = None
    dataset: str | None = None


_FILTERS = {"section": "--only", "method": "--methods", "dataset": "--datasets"}


def sections(measures: Mapping[str, Measure]) -> list[Part]:
    return [Part(name, measure, name) for name, measure in measures.items()]


def run(
    name: str,
    description: str,
    parts: Sequence[Part],
    page: str,
    page_parts: Callable[[Results], Mapping[str, str]],
    targets: Callable[[Results], Iterable[Target]] = lambda _: (),
) -> Path:
    """Returns the folder that it wrote under."""
    arguments, facts = _parse_arguments(name, description, parts), describe_run()
    out = ROOT / QUICK_FOLDER if arguments.quick else ROOT
    file = results_file(name, out)
    for part in parts:
        if all(getattr(part, key) in (None, *getattr(arguments, key, ())) for key in _FILTERS):
            start = time.perf_counter()
            rows = part.measure(arguments.quick)
            # Read afresh, to keep what another run has added in the meantime.
            save_results(file, load_results(file) | {part.name: {"run": facts, "rows": rows}})
            print(f"{part.name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)

    results = load_results(file)
    text = fill_markers((ROOT / page).read_text("utf-8"), page_parts(results))
    with atomic_write(out / page) as output:
        output.write(text.encode())
    for target in targets(results):
        verdict, what = "met" if target.met else "MISSED", target.what.replace("`", "")
        print(f"{verdict:6} {target.measured:7.2f}  {target.bound:12}  {what}")
    if missing := [part.name for part in parts if part.name not in results]:
        print(f"Not measured: {', '.join(missing)}.")
    if len(runs := distinct_runs(results)) > 1:
        print(f"These come from {len(runs)} different runs.")
    if arguments.quick:
        print("The inputs were tiny, so these figures mean nothing.")
    return out


def _parse_arguments(name: str, description: str, parts: Sequence[Part]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m bench.{name}", description=description)
    for key, flag in _FILTERS.items():
        if choices := list(dict.fromkeys(filter(None, (getattr(part, key) for part in parts)))):
            parser.add_argument(
                flag,
                dest=key,
                nargs="*",
                choices=choices,
                default=choices,
                metavar=key.upper(),
                help=f"run only these, and keep the other results: {', '.join(choices)}",
            )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"check on tiny inputs that it all works, and write in {QUICK_FOLDER}",
    )
    return parser.parse_args()
