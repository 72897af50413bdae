"""The dataclasses that functions return."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

UNKNOWN = "unknown"
"""The label of what a model does not name."""
MOVEMENT = "movement"
"""The label of every event in a scan without a model."""


@dataclass(frozen=True, eq=False)
class MotionField:
    """The motion of each 8x8 block of each frame."""

    vectors: NDArray[np.float32]
    """(T, ceil(H/8), ceil(W/8), 2): how far the block's content moved on its way into the frame,
    as (dx, dy) in pixels, x to the right and y down. Zero where not valid."""
    valid: NDArray[np.bool_]
    """(T, ceil(H/8), ceil(W/8)): false where there is no vector (frame 0, intra blocks)."""
    times: NDArray[np.float64]
    """(T,): seconds from the start of the video."""
    frame_size: tuple[int, int]
    """(height, width) of a frame, in pixels."""
    losses: tuple[str, ...] = ()
    """What `stream_motion` could not read of a damaged file. Empty for a whole one."""


@dataclass(frozen=True, eq=False)
class FrameMotion:
    """One frame of a `MotionField`."""

    vectors: NDArray[np.float32]
    """(ceil(H/8), ceil(W/8), 2)"""
    valid: NDArray[np.bool_]
    """(ceil(H/8), ceil(W/8))"""
    time: float


@dataclass(frozen=True, eq=False)
class CodingFeatures:
    """How each frame of a video was coded in HEVC or H.264."""

    variables: NDArray[np.float64]
    """(T, 67): the coding variables, which docs/coding-variables.md defines."""
    names: tuple[str, ...]
    """The name of each column of `variables`."""
    motion: MotionField
    """The coded motion vectors."""
    times: NDArray[np.float64]
    """(T,): seconds from the start of the video."""
    frame_types: NDArray[np.str_]
    """(T,): "I" for a frame coded on its own, "P" for one predicted from others, and, in a parsed
    stream, "B" for one whose blocks may have two references."""
    qp: NDArray[np.int64]
    """(T,): the quantisation parameter."""
    bits: NDArray[np.int64]
    """(T,): the size of the frame's slice in the stream, headers included, start code not."""
    depth: NDArray[np.uint8]
    """(T, ceil(H/8), ceil(W/8)): the depth of the coding unit that holds each 8x8 block, from 0
    for a unit of 64x64 to 3 for one of 8x8."""
    intra: NDArray[np.bool_]
    """(T, ceil(H/8), ceil(W/8)): the block is predicted from its own frame."""
    skip: NDArray[np.bool_]
    """(T, ceil(H/8), ceil(W/8)): the block takes a neighbour's vector and has no residual."""
    losses: tuple[str, ...] = ()
    """What `stream_features` could not read of a damaged file. Empty for a whole one."""


@dataclass(frozen=True, eq=False)
class FrameCoding:
    """One frame of `CodingFeatures`. The arrays are its arrays without their first axis."""

    time: float
    frame_type: str
    qp: int
    bits: int
    variables: NDArray[np.float64]
    vectors: NDArray[np.float32]
    valid: NDArray[np.bool_]
    depth: NDArray[np.uint8]
    intra: NDArray[np.bool_]
    skip: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model makes of one clip."""

    label: Any
    """A class, or "unknown"."""
    score: float
    """The probability of `nearest`, or 0 if the label is "unknown" because nothing moves."""
    nearest: Any
    """The most probable class."""
    probabilities: NDArray[np.float64]
    """(classes,): in the order of `classes_`."""
    familiarity: float
    """How far the clip is on the known side, in units of the spread of held-out training clips.
    Below 0 it is unknown. Infinite from a model that cannot tell."""
    moves: bool
    cause: str | None = None
    """Why the label is "unknown": "still" or "unfamiliar". None if a class is named."""


class Box(NamedTuple):
    """A rectangle in the source's pixels, from the top left corner of the picture."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Track:
    """Where one subject was in each frame, from its arrival until it left."""

    id: int
    """Tracks are counted from 1. With boxes that carry identities, it is the given one."""
    times: NDArray[np.float64]
    """(N,): seconds from the source's first frame."""
    boxes: NDArray[np.float64]
    """(N, 4): x, y, width and height, in the source's pixels."""
    frames: NDArray[np.int64]
    """(N,): the frames' numbers, counted from 0."""
    arrived: bool = True
    """False for a resident: something that moves in one place, and was not seen to come. It may be
    someone who was there from the start, or a screen."""


@dataclass(frozen=True)
class Event:
    """One action in a scan. Times are seconds from the source's first frame, or for a `Scanner`
    on the clock of the frames that were pushed."""

    start: float
    end: float
    label: str
    """A class of the model, "unknown", or without a model "movement"."""
    score: float
    """0 to 1: the model's probability for the label, or for `nearest` if it is "unknown".
    Without a model, the share of the event's time in which something moved."""
    peak: float
    """When the most moved."""
    wall_start: datetime | None = None
    """`start` on this computer's clock, with its time zone. None unless the source is live."""
    nearest: str | None = None
    """The class that `score` is of. None without a model, or if it could not judge the event."""
    track: int | None = None
    """The id of the subject's track. None if the picture was judged as a whole."""
    box: Box | None = None
    """Where the subject was at `peak`. None if the picture was judged as a whole."""
    id: str = field(default="", compare=False)
    """The same in every message about this event, and in no other event's."""
    source: str | None = field(default=None, compare=False)
    """The name of the camera or file. It holds no password."""
    scores: dict[str, float] = field(default_factory=dict, hash=False)
    """The probability of each of the model's classes."""
    state: Literal["start", "update", "end"] = "end"
    """Until it is "end", the other fields say what is known so far."""
    confirmed: bool = True
    """False at the end of an event that was announced, and proved not to be one to hear of."""
    zones: tuple[str, ...] = ()
    """The names of the zones that the subject was in."""
    activity: float = 0.0
    """How much happened: the share of the picture that moved, summed over the seconds."""
    top_score: float = 0.0
    """As `score`, but in the event's best window. It is what a threshold is held against."""

    @property
    def finished(self) -> bool:
        """Whether this is an event that has ended and was confirmed, as all are by default."""
        return self.state == "end" and self.confirmed

    @property
    def wall_end(self) -> datetime | None:
        return self.wall_start and self.wall_start + timedelta(seconds=self.end - self.start)

    def to_dict(self) -> dict[str, Any]:
        """The fields of its JSON, with times to a millisecond."""
        plain: dict[str, Any] = {
            "start": round(self.start, 3),
            "end": round(self.end, 3),
            "label": self.label,
            "score": self.score,
            "peak": round(self.peak, 3),
            "track": self.track,
            "box": self.box and [round(float(value), 1) for value in self.box],
            "id": self.id,
            "source": self.source,
            "state": self.state,
            "confirmed": self.confirmed,
            "scores": dict(self.scores),
            "top_score": self.top_score,
            "zones": list(self.zones),
            "activity": self.activity,
        }
        if (nearest := nearest_of(self)) is not None:
            plain["nearest"] = nearest
        for name, moment in (("wall_start", self.wall_start), ("wall_end", self.wall_end)):
            if moment:
                plain[name] = moment.isoformat(timespec="milliseconds")
        return plain

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        """The event that `to_dict` gave. Other keys, such as a scan's `clip`, are left out."""
        known = {each.name: plain[each.name] for each in fields(cls) if each.name in plain}
        box, wall, label = known.get("box"), known.get("wall_start"), known["label"]
        known.setdefault("nearest", label if label in known.get("scores", ()) else None)
        known["box"], known["wall_start"] = box and Box(*box), wall and datetime.fromisoformat(wall)
        known["zones"] = tuple(known.get("zones", ()))
        return cls(**known)


def nearest_of(event: Event) -> str | None:
    """The class that the score is of, where the label does not say it."""
    return event.nearest if event.label == UNKNOWN and event.nearest != UNKNOWN else None


@dataclass(frozen=True)
class WindowScores:
    """What a model makes of one window of a scan, as it would of a clip of the same frames."""

    start: float
    end: float
    """The window has the frames with `start <= time < end`. Both are rounded to a microsecond."""
    label: str
    """A class of the model, or "unknown"."""
    nearest: str
    """The most probable class."""
    scores: dict[str, float] = field(hash=False)
    """The probability of each class, in the order of the model's classes."""
    familiarity: float
    """As in `Prediction`: below 0 the movement is like no class."""
    track: int | None = None
    """As in `Event`: whose window it is."""


@dataclass(frozen=True)
class Channel:
    """A run of a feature matrix's columns that is weighed as one."""

    name: str
    columns: slice
    odd: bool = False
    """Whether mirroring the video changes their sign. Two channels of one name are its even and
    odd halves."""
