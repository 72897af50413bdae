"""Rendered clips of an articulated figure, for the demo and for tests."""

from kinetrace.synthetic.actions import ACTIONS
from kinetrace.synthetic.clips import clip_count, render_clip, write_dataset

__all__ = ["ACTIONS", "clip_count", "render_clip", "write_dataset"]
