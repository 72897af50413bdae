"""Wide frames in which clips play side by side, each at its own size."""

from collections.abc import Sequence

import cv2
import numpy as np

from kinetrace import Box, Event
from kinetrace.video.clip import Pixels, Size

FRAME: Size = (540, 960)


def scaled(clip: Pixels, share: float) -> Size:
    """The size at which a clip fills this share of the frame's height."""
    height = round(share * FRAME[0])
    return height, round(height * clip.shape[2] / clip.shape[1])


def side_by_side(sizes: Sequence[Size], rng: np.random.Generator) -> list[Box]:
    """A random place for each size, from left to right."""
    spare = max(FRAME[1] - sum(width for _, width in sizes), 0)
    gaps, places, taken = np.sort(rng.integers(spare + 1, size=len(sizes))), [], 0
    for gap, (height, width) in zip(gaps.tolist(), sizes, strict=True):
        places.append(Box(taken + gap, int(rng.integers(FRAME[0] - height + 1)), width, height))
        taken += width
    return places


def montage(clips: Sequence[Pixels], places: Sequence[Box]) -> Pixels:
    """As long as the longest clip, before a still wall. The others stop at their last frame."""
    width = max(FRAME[1], int(places[-1].x + places[-1].width))
    texture = np.random.default_rng(0).integers(90, 150, (18, 32), np.uint8)
    frames = np.empty((max(map(len, clips)), FRAME[0], width), np.uint8)
    frames[:] = cv2.resize(texture, (width, FRAME[0]), interpolation=cv2.INTER_CUBIC)
    for clip, place in zip(clips, places, strict=True):
        x, y, width, height = map(int, place)
        how = cv2.INTER_AREA if height < clip.shape[1] else cv2.INTER_CUBIC
        for index, frame in enumerate(frames):
            picture = cv2.resize(
                clip[min(index, len(clip) - 1)], (width, height), interpolation=how
            )
            frame[y : y + height, x : x + width] = picture
    return frames


def events_in(events: Sequence[Event], place: Box) -> list[Event]:
    """Those whose box has its middle in the place's columns, and those of the whole picture."""
    return [
        e for e in events if not e.box or 0 <= e.box.x + e.box.width / 2 - place.x < place.width
    ]
