"""Telling movement from stillness, by a look at the picture five times a second.

cpp/meter/movement.hpp gives the rules. Frames are grey, and of one size.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.video.clip import Pixels, TimedFrame

LOOK_INTERVAL = _core.LOOK_INTERVAL
"""The least seconds between two looks."""

LONGEST_REPEAT = _core.LONGEST_REPEAT
"""The most seconds that a picture may be seen to be repeated for."""


class Watcher:
    """Finds what moves before a fixed camera, leaving out any shake of the camera itself."""

    def __init__(self, first: Pixels) -> None:
        self._watcher = _core.Watcher(np.ascontiguousarray(first))
        self.changes = self._watcher.changes
        """By how much each block changed at the last look, or 0 where that is no change."""

    @property
    def changing(self) -> bool:
        """Whether the last look found a change."""
        return bool(self.changes.any())

    def look(self, frame: Pixels) -> float:
        """The share of the picture that was moving at the look before this one."""
        share = self._watcher.look(np.ascontiguousarray(frame))
        self.changes = self._watcher.changes
        return share


class Movement(NamedTuple):
    start: float
    end: float
    share: float


class SlowPictures:
    """Finds movement in video whose pictures are repeated for longer than a look."""

    def __init__(self) -> None:
        self._slow = _core.SlowPictures()

    def settled(self, now: float) -> float:
        """No movement that is still to be found starts before this."""
        return self._slow.settled(now)

    def look(self, time: float, changes: NDArray[np.float32]) -> Movement | None:
        """The movement between the last two changes, once the second has proved brief."""
        found = self._slow.look(time, changes)
        return Movement(*found) if found else None


def anything_moves(frames: Iterable[TimedFrame]) -> bool:
    """Whether anything in a clip moves, the camera included. Reads no further than it must."""
    watcher, last = _core.ClipWatcher(), None
    for time, frame in frames:
        last = np.ascontiguousarray(frame), time
        if watcher.push(*last):
            return True
    return last is not None and watcher.finish(*last)


def changed_share(before: Pixels, after: Pixels, levels: float) -> float:
    """The share of the pixels that differ by more than `levels`, 0 to 255, between two frames.

    A change of the whole picture's exposure is taken out first.
    """
    before, after = np.ascontiguousarray(before), np.ascontiguousarray(after)
    return _core.changed_share(before, after, int(levels))
