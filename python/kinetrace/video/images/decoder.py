"""The frames of a clip whose path is a folder."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import av

from kinetrace.errors import VideoError
from kinetrace.video.clip import Clip, Color, Pixels, Size
from kinetrace.video.images.numbering import list_frames
from kinetrace.video.images.still import decode_image
from kinetrace.video.pixels import Converter, Geometry

# Shapes whose ratios of width to height are further apart are not of one video.
_SAME_SHAPE = 1.1


class ImageDecoder:
    """Offers what `Decoder` does. It holds no file open."""

    codec = "images"

    def __init__(self, clip: Clip, fps: float, *, whole: bool = True) -> None:
        """Unless it must be `whole`, the first image that decodes sets the size."""
        self.clip, self.fps = clip, fps
        every = [(place / fps, path) for place, path in list_frames(clip.path)]
        start, end = clip.start or 0, clip.end or math.inf
        self.files = [(time, path) for time, path in every if start <= time < end]
        self.indexed_frames = len(self.files)
        self._last_time = every[-1][0]
        self.duration = self._last_time + 1 / fps
        self._first, first = _first_good([path for _, path in every[: 1 if whole else None]])
        self.geometry = Geometry(first, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __iter__(self) -> Iterator[tuple[float, av.VideoFrame]]:
        self.check_range()
        return ((time, self.decode(path)) for time, path in self.files)

    def check_range(self) -> None:
        if not self.files:
            past = self._last_time < (self.clip.start or 0)
            last = f"; the last is at {self._last_time:.3f} s" if past else ""
            raise VideoError(f"{self.clip}: no frames in this time range{last}")

    def decode(self, path: Path) -> av.VideoFrame:
        frame = decode_image(path)
        (height, width), (rows, columns) = Geometry(frame, None).size, self.geometry.size
        if not 1 / _SAME_SHAPE <= width * rows / (height * columns) <= _SAME_SHAPE:
            raise VideoError(
                f"{path}: is {width}x{height} and {self._first.name} is {columns}x{rows}, "
                "so they are not frames of one video"
            )
        return frame

    def has_more_frames_than(self, limit: int) -> bool:
        return len(self.files) > limit

    def converter(self, color: Color, size: Size | None) -> Converter:
        return _ImageConverter(self.geometry, color, size)


def _first_good(paths: list[Path]) -> tuple[Path, av.VideoFrame]:
    for path in paths[:-1]:
        with suppress(VideoError):
            return path, decode_image(path)
    return paths[-1], decode_image(paths[-1])


class _ImageConverter(Converter):
    """Each image has an orientation of its own."""

    def __init__(self, geometry: Geometry, color: Color, size: Size | None) -> None:
        super().__init__(geometry, color, size)
        self._wanted = color, size
        self._turned: dict[tuple[bool, bool, bool], Converter] = {}

    def __call__(self, frame: av.VideoFrame, out: Pixels) -> None:
        own = Geometry(frame, None)
        if own.orientation not in self._turned:
            own.size = self._geometry.size
            self._turned[own.orientation] = Converter(own, *self._wanted)
        self._turned[own.orientation](frame, out)
