"""A folder of numbered images as footage, whole or not."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
from functools import lru_cache, partial
from itertools import starmap
from operator import itemgetter
from pathlib import Path

import av
import numpy as np

from kinetrace.errors import VideoError
from kinetrace.video.clip import Clip, Color, Pixels, Size
from kinetrace.video.footage.base import Footage
from kinetrace.video.footage.frame import Frame
from kinetrace.video.footage.losses import Losses
from kinetrace.video.footage.url import printable
from kinetrace.video.images import ImageDecoder


class ImageFootage(Footage):
    def __init__(
        self, clip: Clip, fps: float, keep: bool, notify: Callable[[str], None] | None
    ) -> None:
        self._images = ImageDecoder(clip, fps, whole=False)
        self._images.check_range()
        super().__init__(printable(str(clip)), keep)
        end = min(self._images.duration, clip.end or self._images.duration)
        self.duration = end - (clip.start or 0)
        self._losses = Losses(lambda line: notify(f"{self.name}: {line}") if notify else None)
        self._converter = lru_cache(8)(self._images.converter)
        self._passed: list[tuple[float, Path]] = []

    @property
    def losses(self) -> tuple[str, ...]:
        return self._losses.lines

    def forget(self, before: float) -> None:
        """The images are read again, and nothing else is kept."""

    def _read(self) -> Generator[Frame | None, None, None]:
        unbroken = False
        for time, path in self._images.files:
            if self._stopped:
                return
            try:
                frame = self._frame(time, path)
            except VideoError as error:
                self._losses.add(f"the frame at {time:.2f} s was skipped: {printable(str(error))}")
                if unbroken:
                    unbroken = False
                    yield None
                continue
            self._passed.append((time, path))
            unbroken = True
            yield frame
        if not self._passed:
            raise VideoError(f"{self.name}: no frame can be decoded")

    def _read_again(self, start: float, end: float) -> Iterator[Frame]:
        find = partial(bisect_left, self._passed, key=itemgetter(0))
        return starmap(self._frame, self._passed[find(start) : find(end)])

    def _frame(self, time: float, path: Path) -> Frame:
        draw = partial(self._draw, self._images.decode(path))
        return Frame(time, None, self._images.geometry.size, draw)

    def _draw(self, decoded: av.VideoFrame, size: Size, color: Color) -> Pixels:
        convert = self._converter(color, size)
        out = np.empty(convert.shape, np.uint8)
        convert(decoded, out)
        return out
