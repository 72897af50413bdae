"""Measures `track`, and writes the results and the docs' tables."""

from ..runner import run, sections
from . import costs, people
from .tables import page_parts, targets

SECTIONS = {
    "pets": people.pets,
    "stadtmitte": people.stadtmitte,
    "residents": people.residents,
    "speed": costs.speed,
    "memory": costs.memory,
}

if __name__ == "__main__":
    run("tracking", __doc__, sections(SECTIONS), "docs/tracking.md", page_parts, targets)
