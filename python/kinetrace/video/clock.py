"""A stream's timestamps as seconds from its first frame, always rising."""

from fractions import Fraction
from typing import Protocol

import av
from av.container import InputContainer
from av.format import Flags

from kinetrace.video.clip import DEFAULT_FPS

# In a format whose clock may be reset, a longer step forward is a reset and not a pause.
_LONGEST_PAUSE = 10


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
        flags = Flags(container.format.flags)
        self.stamped = Flags.no_timestamps not in flags
        self.may_reset = container.format.name in ("mpeg", "mpegts", "ogg")
        # These store decoding times only, and the presentation times FFmpeg makes up for them are
        # out of order when there are B frames.
        self._by_dts = container.format.name in ("avi", "asf")

        base = stream.time_base or 1 / self.rate
        self._per_second = 2 * base.denominator * self.rate.numerator
        self._per_stamp = 2 * base.numerator * self.rate.numerator
        self._per_frame = 2 * base.denominator * self.rate.denominator
        self._origin = 0
        self._last: int | None = None
        self.was_reset = False

    def stamp(self, frame: Stamped) -> int | None:
        if not self.stamped:
            return None
        return frame.dts if self._by_dts else frame.pts

    def start(self, first: Stamped) -> None:
        self._origin = (self.stamp(first) or 0) * self._per_stamp
        self._last = None

    def seconds_at(self, stamp: int) -> float:
        return (stamp * self._per_stamp - self._origin) / self._per_second

    def stamp_at(self, seconds: float) -> int:
        return (round(Fraction(seconds) * self._per_second) + self._origin) // self._per_stamp

    def is_reset(self, stamps: int) -> bool:
        """Whether a step of this many timestamp units breaks the stream's timeline."""
        return not 0 < stamps * self._per_stamp <= _LONGEST_PAUSE * self._per_second

    def advance(self, frame: Stamped, missed: float = 0) -> float:
        """The time of the next frame, before which up to `missed` seconds may have been lost."""
        stamp, last = self.stamp(frame), self._last
        self.was_reset = False
        if stamp is None:
            now = 0 if last is None else last + self._per_frame
        else:
            now = stamp * self._per_stamp - self._origin
        if stamp is not None and last is not None:
            if (
                self.may_reset
                and not 0 < now - last <= (_LONGEST_PAUSE + missed) * self._per_second
            ):
                self.was_reset = now != last
                self._origin += now - last - self._per_frame
                now = last + self._per_frame
            elif now <= last:
                # Half a frame, so that the following frames can keep their own times.
                now = last + self._per_frame // 2
        self._last = now
        return now / self._per_second
