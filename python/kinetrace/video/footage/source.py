"""What a source of compressed video hands to the decoder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

import av
from av.container import InputContainer

from kinetrace.video.clock import Clock
from kinetrace.video.footage.recipe import Recipe
from kinetrace.video.reader import Packet
from kinetrace.video.restarts import RestartingDecoder

# Seconds for which any wait lasts before it looks whether it should stop.
POLL = 0.05
# No frame comes until FFmpeg has studied a stream, which by default takes many seconds of it.
PROBING = {"analyzeduration": "1000000", "fpsprobesize": "0"}


class Feed:
    """All that is needed to decode one file or connection, even after it has been closed."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.decoder = RestartingDecoder(stream.codec_context)
        self.recipe = Recipe.of(stream.codec_context)
        self.clock = Clock(container, stream)
        self.clock_started = False
        self.pixel_aspect = stream.sample_aspect_ratio
        self.time_base = float(stream.time_base or 0)
        # FFmpeg makes up 25 frames a second for these.
        self.only_pictures = container.format.name in ("mpjpeg", "mjpeg", "jpeg_pipe")


@dataclass(frozen=True, slots=True)
class Coded:
    packet: Packet
    feed: Feed
    arrival: float
    """By `time.monotonic`."""
    replayed: bool = False
    """It has been shown before, and is decoded only for the sake of those that follow."""


class Gap(Enum):
    DAMAGED = auto()
    SKIPPED = auto()
    """By a lost connection, a drop or a replay. Decoding starts anew at a key frame."""


# A str is news for the user. None is given each time that `POLL` passes with nothing else.
Item: TypeAlias = Coded | Gap | str | None


class Source(ABC):
    name: str
    live = False
    may_stall = True
    duration: float | None = None
    start, end = 0.0, float("inf")
    """The times of the frames that are wanted."""
    dropped = reconnects = 0
    replaying = False
    """Video is arriving, but has been seen before."""

    @abstractmethod
    def __iter__(self) -> Iterator[Item]: ...

    @abstractmethod
    def close(self) -> None: ...

    def reconnect(self, decoded: float = 0.0) -> None:  # noqa: B027
        """Asks a live source for a new connection, because its packets cannot be decoded.

        `decoded` is the arrival time of the last packet that gave a frame. Later packets count as
        new if the server sends them again.
        """

    def fault(self) -> str | None:
        """Once reading has ended: how the source is known not to have been whole."""
        return None
