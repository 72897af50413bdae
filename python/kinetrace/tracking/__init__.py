"""Following each subject through a video."""

from kinetrace.tracking.tracker import DELAY, MOST_SUBJECTS, Sighting, TrackedFrame, Tracker

__all__ = ["DELAY", "MOST_SUBJECTS", "Sighting", "TrackedFrame", "Tracker"]
