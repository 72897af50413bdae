"""Following each subject through a video."""

from kinetrace.tracking.detections import BoxesLike, Detections
from kinetrace.tracking.notes import Notes
from kinetrace.tracking.runner import Tracks, track
from kinetrace.tracking.subjects import Subject, SubjectFinder
from kinetrace.tracking.tracker import DELAY, MOST_SUBJECTS, Sighting, TrackedFrame, Tracker

__all__ = [
    "DELAY",
    "MOST_SUBJECTS",
    "BoxesLike",
    "Detections",
    "Notes",
    "Sighting",
    "Subject",
    "SubjectFinder",
    "TrackedFrame",
    "Tracker",
    "Tracks",
    "track",
]
