"""Scanning a recorder's folder, or a list of its files, as one timeline."""

from kinetrace.recordings.files import holds_recordings
from kinetrace.recordings.runner import RecordingsScan, scan_recordings
from kinetrace.recordings.timeline import most_active

__all__ = ["RecordingsScan", "holds_recordings", "most_active", "scan_recordings"]
