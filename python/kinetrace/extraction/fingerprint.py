"""A clip's fingerprint: thumbnails of its first frames that move, by which copies are found."""

from dataclasses import dataclass

import numpy as np

from kinetrace.extraction.extractor import Extractor
from kinetrace.extraction.working import DEFAULT_RATE, thin_out
from kinetrace.storage import Arrays
from kinetrace.video import VideoLike, iter_timed_frames
from kinetrace.video.clip import Pixels

SIDE = 32
NOISE = 4
"""The grey levels by which coarse compression may change a pixel of a thumbnail."""

_MOST_SECONDS = 60  # for which a still clip is read


@dataclass(frozen=True)
class FingerprintExtractor(Extractor):
    """Keeps each frame that differs from the last one kept, and stops reading at `length`."""

    name = "fingerprint"
    version = 1
    outputs = ("thumbnails", "times", "numbers")

    length: int

    def __call__(self, video: VideoLike) -> Arrays:
        timed = enumerate(iter_timed_frames(video, size=(SIDE, SIDE)))
        frames = thin_out(
            ((time, (number, frame)) for number, (time, frame) in timed), DEFAULT_RATE
        )
        thumbnails: list[Pixels] = []
        times, numbers = [], []
        for time, (number, frame) in frames:
            if not thumbnails or _moves(thumbnails[-1], frame):
                thumbnails.append(frame)
                times.append(time)
                numbers.append(number)
            if len(times) == self.length or time > times[0] + _MOST_SECONDS:
                break
        return dict(zip(self.outputs, map(np.array, (thumbnails, times, numbers)), strict=True))


def _moves(before: Pixels, after: Pixels) -> bool:
    change = after.astype(np.float32) - before
    return bool(np.abs(change - change.mean()).max() > 2 * NOISE)
