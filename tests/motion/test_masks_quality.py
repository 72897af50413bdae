"""The default foreground against published ground truth, beside OpenCV's subtractors."""

import cv2
import numpy as np

from kinetrace import foreground, read_frames


def f1(masks, truth):
    hits = np.count_nonzero(masks & (truth == 255))
    return 2 * hits / (np.count_nonzero(masks & (truth != 170)) + np.count_nonzero(truth == 255))


def test_default_masks_beat_mog2_and_knn(data):
    ours, mog2, knn = [], [], []
    for path in sorted(data.glob("masks/*.mp4")):
        truth = np.load(path.with_suffix(".npz"))["masks"]
        ours.append(f1(foreground(path), truth))
        frames = read_frames(path, color="rgb")
        for scores, peer in (
            (mog2, cv2.createBackgroundSubtractorMOG2()),
            (knn, cv2.createBackgroundSubtractorKNN()),
        ):
            scores.append(f1(np.stack([peer.apply(frame) == 255 for frame in frames]), truth))
    assert len(ours) == 3
    assert np.mean(ours) > 0.78
    assert np.mean(ours) > max(np.mean(mog2), np.mean(knn))
