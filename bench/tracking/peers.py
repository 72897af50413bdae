"""The usual recipe without weights: OpenCV's MOG2 for boxes, and supervision's ByteTrack."""

import warnings
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
import supervision
from numpy.typing import NDArray

from kinetrace.video.clip import Pixels

Rows = NDArray[np.float64]

_LEAST_PIXELS = 300


def mog2_boxes(frames: Iterable[Pixels]) -> Iterator[Rows]:
    """Each frame's regions as rows of x, y, width, height and score, less shadows and specks."""
    background = cv2.createBackgroundSubtractorMOG2()
    for frame in frames:
        mask = (background.apply(frame) == 255).astype(np.uint8)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((15, 5), np.uint8))
        regions = cv2.connectedComponentsWithStats(mask)[2][1:]
        boxes = regions[regions[:, 4] >= _LEAST_PIXELS, :4]
        yield np.c_[boxes, np.ones(len(boxes))]


def byte_track(frames: Iterable[Rows], fps: float, least_score: float = 0.25) -> Rows:
    """Rows of the frame from 1, the id and the box. A lower score starts no track."""
    with warnings.catch_warnings(action="ignore"):  # It has moved to another package.
        tracker = supervision.ByteTrack(least_score, frame_rate=round(fps))
    rows = [
        (number, track.external_track_id, *track.tlwh)
        for number, boxes in enumerate(frames, 1)
        for track in tracker.update_with_tensors(
            np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:4], boxes[:, 4]]
        )
    ]
    return np.reshape(rows, (-1, 6))
