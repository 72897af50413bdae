"""Rendered clips of an articulated figure, for the demo and for tests."""

from kinetrace.synthetic.actions import ACTIONS
from kinetrace.synthetic.dataset import clip_count, write_dataset
from kinetrace.synthetic.render import render_clip
from kinetrace.synthetic.timeline import Timeline, render_timeline

__all__ = ["ACTIONS", "Timeline", "clip_count", "render_clip", "render_timeline", "write_dataset"]
