"""Measures commands on one thousand and ten thousand clips, and writes the docs' table."""

from functools import partial

from ..runner import run, sections
from .costs import RUNS, measure
from .tables import page_parts, targets

SECTIONS = {name: partial(measure, name) for name in RUNS}

if __name__ == "__main__":
    run("collections", __doc__, sections(SECTIONS), "docs/clusters.md", page_parts, targets)
