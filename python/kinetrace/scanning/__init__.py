"""Events in long and live video. docs/cameras.md describes the stages.

runner (a source) > scanner (checks, thinning) > following (who moves: each subject, or with
activity the whole picture) > labeller (one subject's windows, actions and events) >
announcer (their starts, updates and ends) > selection (which of them to hear of)

A stage has `push`, which gives what the new item has settled, and `flush`, which gives the rest.
"""

from kinetrace.scanning.runner import Scan, scan
from kinetrace.scanning.scanner import Scanner

__all__ = ["Scan", "Scanner", "scan"]
