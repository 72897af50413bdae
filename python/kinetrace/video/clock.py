"""A stream's timestamps as seconds from its first frame, always rising, and as times of day."""

import math
import time
from fractions import Fraction
from typing import Protocol

import av
from av.container import InputContainer
from av.format import Flags

from kinetrace.video.clip import DEFAULT_FPS

# In a format whose clock may be reset, a longer step forward is a reset and not a pause.
_LONGEST_PAUSE = 10
_SHORTEST_STEP = 0.001
_WALL_WINDOW = 10.0


class Stamped(Protocol):
    @property
    def pts(self) -> int | None: ...
    @property
    def dts(self) -> int | None: ...


class Clock:
    """Counts in whole ticks, so that a frame has the same time however it was reached."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        rate = stream.guessed_rate or stream.average_rate or Fraction(DEFAULT_FPS)
        self.rate = Fraction(rate.numerator, rate.denominator)
        name = container.format.name
        self.stamped = Flags.no_timestamps not in Flags(container.format.flags)
        self.may_reset = name in ("mpeg", "mpegts", "ogg", "dhav", "hxvs")
        # These store decoding times only, and the presentation times FFmpeg makes up for them are
        # out of order when there are B frames.
        self._by_dts = name in ("avi", "asf")
        self.has_display_times = self.stamped and not self._by_dts

        base = stream.time_base or 1 / self.rate
        self._per_second = 2 * base.denominator * rate.numerator
        self._per_stamp = 2 * base.numerator * rate.numerator
        self._per_frame = 2 * base.denominator * rate.denominator
        # A Dahua file's timestamps are rounded to its date, so they may fall back by a second.
        self._least_step = -self._per_second * (name == "dhav")
        self.was_reset = False
        self.restart(None)

    def restart(self, origin: int | None) -> None:
        """Takes up reading elsewhere. Without an `origin`, the next frame is at 0."""
        self.origin = origin
        self._last: int | None = None

    def start(self, first: Stamped) -> None:
        self.restart((self.stamp(first) or 0) * self._per_stamp)

    def stamp(self, frame: Stamped) -> int | None:
        if not self.stamped:
            return None
        return frame.dts if self._by_dts else frame.pts

    def seconds_at(self, stamp: int) -> float:
        return (stamp * self._per_stamp - (self.origin or 0)) / self._per_second

    def stamp_at(self, seconds: float) -> int:
        ticks = round(Fraction(seconds) * self._per_second) + (self.origin or 0)
        return ticks // self._per_stamp

    def is_reset(self, stamps: int) -> bool:
        """Whether a step of this many timestamp units breaks the stream's timeline."""
        return self.may_reset and not self._follows(stamps * self._per_stamp, 0)

    def advance(self, frame: Stamped, missed: float = 0) -> float:
        """The time of the next frame, before which up to `missed` seconds may have been lost."""
        stamp, last = self.stamp(frame), self._last
        if self.origin is None:
            self.origin = (stamp or 0) * self._per_stamp
        self.was_reset = False
        if stamp is None:
            now = 0 if last is None else last + self._per_frame
        else:
            now = stamp * self._per_stamp - self.origin
        if stamp is not None and last is not None:
            if self.may_reset and not self._follows(now - last, missed):
                self.was_reset = now != last
                self.origin += now - last - self._per_frame
                now = last + self._per_frame
            elif now <= last:
                # Half a frame, so that the following frames can keep their own times.
                now = last + self._per_frame // 2
        self._last = now
        return now / self._per_second

    def _follows(self, ticks: int, missed: float) -> bool:
        return self._least_step < ticks <= (_LONGEST_PAUSE + missed) * self._per_second


class LiveClock:
    """Frames' times over any number of connections. The time between two of them counts."""

    def __init__(self) -> None:
        self._clock: Clock | None = None
        self._base = 0.0
        self._last: tuple[float, float] | None = None

    def advance(self, clock: Clock | None, frame: Stamped, arrival: float, missed: float) -> float:
        """A connection that has no `clock` is timed by its arrivals."""
        last_time, last_arrival = self._last or (0.0, arrival)
        waited = max(arrival - last_arrival, _SHORTEST_STEP) if self._last else 0
        now = last_time + waited
        if clock:
            if clock is not self._clock:
                self._clock, self._base = clock, now
            now = self._base + clock.advance(frame, missed or waited)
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
            self._older, self._newer, self._turn = self._newer, math.inf, arrival + _WALL_WINDOW
        self._newer = min(self._newer, arrival - seconds)
        self._last = max(self._last, seconds + min(self._older, self._newer))
        # The system's clock may be set meanwhile. Smaller changes come from reading two clocks.
        epoch = time.time() - time.monotonic()
        if abs(epoch - self._epoch) > 0.25:
            self._epoch = epoch
        return self._last + self._epoch
