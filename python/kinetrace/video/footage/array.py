"""An array as footage."""

from bisect import bisect_left
from collections.abc import Generator, Iterator
from functools import partial

import numpy as np

from kinetrace.video.arrays import check_video, in_color
from kinetrace.video.clip import Color, Pixels, Size
from kinetrace.video.footage.base import Footage
from kinetrace.video.footage.frame import Frame
from kinetrace.video.scale import resize


class ArrayFootage(Footage):
    def __init__(self, video: Pixels, fps: float, keep: bool) -> None:
        check_video(video)
        super().__init__("array", keep)
        self.duration = len(video) / fps
        self._video, self._fps, self._passed = video, fps, 0

    def _read(self) -> Generator[Frame | None, None, None]:
        while self._passed < len(self._video) and not self._stopped:
            self._passed += 1
            yield self._frame(self._passed - 1)

    def _read_again(self, start: float, end: float) -> Iterator[Frame]:
        find = partial(bisect_left, range(self._passed), key=lambda number: number / self._fps)
        return map(self._frame, range(find(start), find(end)))

    def forget(self, before: float) -> None:
        """The array is the caller's, and nothing else is kept."""

    def _frame(self, number: int) -> Frame:
        frame = self._video[number]
        return Frame(number / self._fps, None, frame.shape[:2], partial(_draw, frame))


def _draw(frame: Pixels, size: Size, color: Color) -> Pixels:
    pixels = resize(in_color(frame, color), size)
    return pixels.copy() if np.may_share_memory(pixels, frame) else pixels
