"""Measures `scan`, and writes the results and the docs' tables."""

from ..runner import run, sections
from . import costs, delays, timelines
from .tables import page_parts, targets

SECTIONS = {
    "long": timelines.long_video,
    "outdoor": timelines.outdoor,
    "joined": timelines.joined,
    "left-out": timelines.left_out,
    "rendered": timelines.rendered,
    "delays": delays.delays,
    "speed": costs.speed,
    "memory": costs.memory,
}

if __name__ == "__main__":
    run("cameras", __doc__, sections(SECTIONS), "docs/cameras.md", page_parts, targets)
