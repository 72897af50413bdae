"""Measures training on one thousand and ten thousand clips, and writes the docs' table."""

from ..runner import run, sections
from .costs import measure
from .tables import page_parts, targets

if __name__ == "__main__":
    parts = sections({"train": measure})
    run("collections", __doc__, parts, "docs/clusters.md", page_parts, targets)
