"""Frames' times over any number of connections, and the time of day at which they were taken."""

import math
import time

import av

from kinetrace.video.footage.source import Feed

# After a hole, a longer step in the timestamps is taken for a reset of the clock.
_LONGEST_HOLE = 6 * 3600
_SHORTEST_STEP = 0.001
_WINDOW = 10.0


class Timeline:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._feed: Feed | None = None
        self._base = 0.0
        self._last: tuple[float, float] | None = None

    def skip(self, feed: Feed, frame: av.VideoFrame) -> None:
        """Passes a damaged frame. Its timestamp is not to be trusted, but it may need counting."""
        if not feed.clock.stamped and feed.clock_started:
            feed.clock.advance(frame)

    def advance(self, feed: Feed, frame: av.VideoFrame, arrival: float, after_hole: bool) -> float:
        last_time, last_arrival = self._last or (0.0, arrival)
        waited = max(arrival - last_arrival, _SHORTEST_STEP) if self._live and self._last else 0
        if self._live and feed.only_pictures:
            now = last_time + waited
        else:
            if feed is not self._feed:
                self._feed, self._base = feed, last_time + waited
            if not feed.clock_started:
                feed.clock.start(frame)
                feed.clock_started = True
            now = self._base + feed.clock.advance(frame, _LONGEST_HOLE if after_hole else waited)
        self._last = now, arrival
        return now


class WallClock:
    """Follows the quickest recent arrival, so neither jitter nor the camera's drift adds up."""

    def __init__(self) -> None:
        self._last = self._epoch = -math.inf
        self.restart()

    def restart(self) -> None:
        self._older = self._newer = math.inf
        self._turn = -math.inf

    def __call__(self, seconds: float, arrival: float) -> float:
        """The Unix time of the frame at `seconds`, which came at `arrival`."""
        if arrival >= self._turn:
            self._older, self._newer, self._turn = self._newer, math.inf, arrival + _WINDOW
        self._newer = min(self._newer, arrival - seconds)
        self._last = max(self._last, seconds + min(self._older, self._newer))
        # The system's clock may be set meanwhile. Smaller changes come from reading two clocks.
        epoch = time.time() - time.monotonic()
        if abs(epoch - self._epoch) > 0.25:
            self._epoch = epoch
        return self._last + self._epoch
