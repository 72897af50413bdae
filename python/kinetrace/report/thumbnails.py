"""Small pictures to put inside a page."""

import base64
import io
from dataclasses import dataclass

import numpy as np

from kinetrace.video import Clip, iter_frames, probe
from kinetrace.video.clip import Pixels, Size

_BOX = (180, 240)
_QUALITY = 72
STRIP_FRAMES = 4


@dataclass(frozen=True)
class Thumbnail:
    jpeg: bytes
    size: Size

    @classmethod
    def of(cls, pixels: Pixels) -> "Thumbnail":
        from PIL import Image

        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=_QUALITY, optimize=True)
        return cls(file.getvalue(), (pixels.shape[0], pixels.shape[1]))

    @property
    def url(self) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(self.jpeg).decode()}"


def thumbnail_size(size: Size) -> Size:
    height, width = size
    scale = min(1, _BOX[0] / height, _BOX[1] / width)
    return max(1, round(height * scale)), max(1, round(width * scale))


def strip(clip: Clip) -> list[Thumbnail]:
    """A few frames spread over a clip, whose length need not be known."""
    frames = iter_frames(clip, color="rgb", size=thumbnail_size(probe(clip.path).size))
    kept, step = [], 1
    for number, frame in enumerate(frames):
        if number % step == 0:
            kept.append(frame)
        if len(kept) == 8 * STRIP_FRAMES:
            kept, step = kept[::2], 2 * step
    parts = np.array_split(np.arange(len(kept)), min(STRIP_FRAMES, len(kept)))
    return [Thumbnail.of(kept[part[len(part) // 2]]) for part in parts]
