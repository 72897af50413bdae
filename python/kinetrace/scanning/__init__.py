"""Timelines of long and live video. docs/cameras.md describes the stages.

frames > activity (is anything moving?) > shots (cuts) > windows (the model) > labelling > events
"""

from kinetrace.scanning.scanner import Scan, scan

__all__ = ["Scan", "scan"]
