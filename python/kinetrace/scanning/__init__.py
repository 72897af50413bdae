"""Timelines of long and live video. docs/cameras.md describes the stages.

frames > activity (is anything moving?) > shots (cuts) > windows (the model) > labelling > events
"""

from kinetrace.scanning.opening import scan
from kinetrace.scanning.scanner import Scan

__all__ = ["Scan", "scan"]
