"""Results for people and other programs: HTML pages, tables of events, subtitles and clips."""

from kinetrace.report.clips import ClipFolder, ClipSettings
from kinetrace.report.evaluation import write_report
from kinetrace.report.events import EventWriter
from kinetrace.report.keeper import Keeper
from kinetrace.report.outputs import ScanOutputs
from kinetrace.report.scan import ScanPage, ScanReport

__all__ = [
    "ClipFolder",
    "ClipSettings",
    "EventWriter",
    "Keeper",
    "ScanOutputs",
    "ScanPage",
    "ScanReport",
    "write_report",
]
