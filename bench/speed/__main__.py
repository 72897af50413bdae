"""Times kinetrace beside its peers, and writes the results, the plot and the docs' tables."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from ..results import Row, load_results, results_file
from ..runner import run, sections
from . import datasets, decoding, encoder, growth, length, search, starting, stored
from .inputs import FULL, QUICK, Inputs
from .plot import save_plot
from .tables import page_parts
from .targets import targets
from .timing import at_each_size

SECTIONS: dict[str, Callable[[Inputs], list[Row]]] = {
    "growth": partial(at_each_size, growth.growth_patterns),
    "out": partial(at_each_size, growth.into_out),
    "views": partial(at_each_size, growth.views),
    "median": partial(at_each_size, growth.median_background),
    "foreground": partial(at_each_size, growth.foreground),
    "search": partial(at_each_size, search.speed),
    "error": search.error,
    "encoder": partial(at_each_size, encoder.encode),
    "decoding": partial(at_each_size, decoding.from_path),
    "parser": stored.parser,
    "vectors": stored.vectors,
    "pans": stored.pans,
    "length": length.ten_times,
    "jobs": datasets.jobs,
    "sweep": datasets.sweep,
    "import": starting.imports,
}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = cache(lambda quick: Inputs(QUICK if quick else FULL, Path(scratch)))
        parts = {name: lambda quick, m=m: m(inputs(quick)) for name, m in SECTIONS.items()}
        out = run("speed", __doc__, sections(parts), "docs/benchmarks.md", page_parts, targets)
    save_plot(out / "docs/speed.png", load_results(results_file("speed", out)))


if __name__ == "__main__":
    main()
