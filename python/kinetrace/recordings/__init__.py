"""Scanning a recorder's folder, or a list of its files, as one timeline."""

from kinetrace.recordings.files import holds_recordings
from kinetrace.recordings.timeline import RecordingsScan, most_active, scan_recordings

__all__ = ["RecordingsScan", "holds_recordings", "most_active", "scan_recordings"]
