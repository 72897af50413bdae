"""Rendered clips of an articulated figure, for the demo and for tests."""

from kinetrace.synthetic.actions import ACTIONS
from kinetrace.synthetic.dataset import clip_count, write_dataset
from kinetrace.synthetic.render import render_clip

__all__ = ["ACTIONS", "clip_count", "render_clip", "write_dataset"]
