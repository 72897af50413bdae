"""What can be wrong with a source, and the record of what was lost to it.

Faults are passed as values. Their words are chosen last, so rewording one changes no behaviour.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum

_MOST_LINES = 100


class Kind(Enum):
    CUT_DATA = "truncated: the file ends in the middle of its data"
    CUT_FRAME = "truncated: the file ends in the middle of a frame"
    CUT_DOWNLOAD = "truncated: the download was cut short ({detail})"
    ENDS_EARLY = "truncated: it ends sooner than its header says"
    READ_FAILED = "truncated: reading failed ({detail})"
    HOLE = "damaged at byte {where}"
    NO_FIRST_FRAME = "not a video, or damaged or truncated: its first frame cannot be decoded"
    UNDECODABLE = "damaged or truncated: cannot decode past {where:.2f} s"
    DAMAGED_AFTER = "damaged after {where:.2f} s"
    SKIPPED = "damaged from {where:.2f} to {until:.2f} s, which was skipped"
    SKIPPED_DATA = "data that cannot be read is skipped, first after {where:.2f} s"
    SKIPPED_IMAGE = "the frame at {where:.2f} s was skipped: {detail}"
    FRAME_LEFT_OUT = "the frame at {where:.2f} s is left out: {detail}"
    FRAMES_LEFT_OUT = "{count} frames from {where:.2f} to {until:.2f} s are left out: {detail}"
    BAD_SYNTAX = "{detail}"


_CUTS = (Kind.CUT_DATA, Kind.CUT_FRAME, Kind.CUT_DOWNLOAD, Kind.ENDS_EARLY, Kind.READ_FAILED)


@dataclass(frozen=True)
class Fault:
    kind: Kind
    where: float | None = None
    """A time in seconds, or for a hole its first byte."""
    until: float | None = None
    count: int = 1
    detail: str | None = None

    @property
    def truncates(self) -> bool:
        """Whether the end of the source is missing."""
        return self.kind in _CUTS

    def __str__(self) -> str:
        last = self.truncates and self.where is not None
        text = self.kind.value.format(**vars(self))
        return f"{text}; the last frame is at {self.where:.2f} s" if last else text


class Losses:
    """The first hundred faults of a source, and a count of the rest."""

    def __init__(self, notify: Callable[[str], None] | None = None) -> None:
        self._notify = notify
        self._faults: dict[object, Fault] = {}
        self._more = 0

    def __bool__(self) -> bool:
        return bool(self._faults)

    def __iter__(self) -> Iterator[Fault]:
        return iter(self._faults.values())

    def add(self, fault: Fault) -> None:
        if len(self._faults) < _MOST_LINES:
            self._faults[fault] = fault
        else:
            self._more += 1
        if self._notify:
            self._notify(str(fault))

    def add_first(self, fault: Fault) -> None:
        """Keeps only the first of its kind."""
        self._faults.setdefault(fault.kind, fault)

    def leave_out(self, time: float, cause: str) -> None:
        """All the frames that one cause cost share a line."""
        fault = Fault(Kind.FRAME_LEFT_OUT, time, detail=cause)
        if earlier := self._faults.get(cause):
            fault = Fault(Kind.FRAMES_LEFT_OUT, earlier.where, time, earlier.count + 1, cause)
        self._faults[cause] = fault

    def lines(self, most: int = _MOST_LINES) -> tuple[str, ...]:
        lines = tuple(map(str, self._faults.values()))
        more = self._more + len(lines[most:])
        return (*lines[:most], f"and {more} more") if more else lines
