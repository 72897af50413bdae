"""One pass over a clip's packets: seeking, timing, and noticing that a file is not whole."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Generic, Protocol, Self, TypeAlias, TypeVar

import av
from av.container import InputContainer

from kinetrace.errors import VideoError
from kinetrace.video.clip import Clip
from kinetrace.video.clock import Clock, Stamped
from kinetrace.video.container import check_frame_size, stated_duration
from kinetrace.video.ending import Ending
from kinetrace.video.pixels import Geometry
from kinetrace.video.structure import check_structure, check_transport_stream

Packet: TypeAlias = "av.Packet[av.VideoStream]"
Opened: TypeAlias = tuple[InputContainer, av.VideoStream]

# Seconds before the wanted frame to seek to, tried in turn: a seek may land past its target.
_SEEK_MARGINS = (0, 0.25, 2, 20)
_LATEST_STAMP = 2**62


class Picture(Stamped, Protocol):
    @property
    def key_frame(self) -> bool: ...
    @property
    def is_corrupt(self) -> bool: ...


Frame = TypeVar("Frame", bound=Picture)


class Reader(ABC, Generic[Frame]):
    """Subclasses turn packets into frames. Opening reads the first, which sets time and size."""

    geometry: Geometry

    def __init__(self, clip: Clip, opened: Opened) -> None:
        self.clip = clip
        self._time: float | None = None
        self._start = float(clip.start or 0)
        self._end = math.inf if clip.end is None else float(clip.end)
        self._container, self.stream = opened
        try:
            self.clock = Clock(self._container, self.stream)
            self._first = self._begin()
        except BaseException:
            self._container.close()
            raise

    @abstractmethod
    def _open(self) -> Opened: ...

    @abstractmethod
    def _read(self, packets: Iterator[Packet]) -> Iterator[Frame]:
        """The frames in display order. It calls `_measure` before it gives one."""

    def _measure(self, decoded: av.VideoFrame) -> None:
        """Takes the geometry from the first frame that it is shown."""
        if not hasattr(self, "geometry"):
            self.geometry = Geometry(decoded, self.stream.sample_aspect_ratio)
            check_frame_size(self.clip.path, *self.geometry.size)

    def _meet(self, damage: VideoError) -> None:
        """Called when the file proves not to be whole. Reading goes on if this returns."""
        raise damage

    def _meet_unreadable(self) -> None:
        """Likewise for a packet, which is then skipped."""
        raise self._damaged()

    def _meet_corrupt(self, frame: Frame, time: float) -> None:
        """Likewise for one frame, which is then left out."""
        raise self._damaged()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    @property
    def duration(self) -> float | None:
        """The file's length in seconds as its header gives it."""
        return stated_duration(self._container, self.stream) if self.clock.stamped else None

    @property
    def indexed_frames(self) -> int:
        """How many frames the index lists, if the clip is a whole file; otherwise 0."""
        whole = self._start == 0 and self._end == math.inf
        return len(self.stream.index_entries) if whole else 0

    def __iter__(self) -> Iterator[tuple[float, Frame]]:
        """Each frame of the clip with its time. There is at least one."""
        start, end, advance = self._start, self._end, self.clock.advance
        first = self._seek() if start > 0 and self.clock.stamped else self._first
        found = False
        for frame in chain([first], self._frames):
            time = self._time = advance(frame)
            if time >= end:
                break
            if frame.is_corrupt:
                self._meet_corrupt(frame, time)
            elif time >= start:
                found = True
                yield time, frame
        transport = self._container.format.name == "mpegts"
        try:
            (check_transport_stream if transport else check_structure)(self.clip.path, self._span)
        except VideoError as damage:
            self._meet(damage)
        if not found:
            raise self._empty(time)

    def _empty(self, last_time: float) -> VideoError:
        last = f"; the last is at {last_time:.3f} s" if last_time < self._start else ""
        return VideoError(f"{self.clip}: no frames in this time range{last}")

    def _reopen(self) -> None:
        self._container.close()
        self._container, self.stream = self._open()

    def _begin(self) -> Frame:
        """Starts decoding a file that has just been opened, and returns its first frame."""
        self._frames = self._read(self._usable(self._container.demux(self.stream), from_start=True))
        first = next(self._frames, None)
        if first is None:
            raise self._damaged()
        self.clock.start(first)
        self._time = 0.0
        return first

    def _seek(self) -> Frame:
        """Restarts decoding at a frame no later than the clip's start, and returns that frame."""
        for margin in _SEEK_MARGINS:
            if margin >= self._start:
                break
            target = min(self.clock.stamp_at(self._start - margin), _LATEST_STAMP)
            # Real damage is met again, and reported, on the way from the file's start.
            with suppress(av.FFmpegError, VideoError):
                self._frames = self._read(
                    self._usable(self._packets_from(target), from_start=False)
                )
                frame = next(self._frames, None)
                if frame is None or frame.is_corrupt or not frame.key_frame:
                    continue
                stamp = self.clock.stamp(frame)
                if stamp is not None and self.clock.seconds_at(stamp) <= self._start:
                    return frame
        self._reopen()
        return self._begin()

    def _packets_from(self, target: int) -> Iterable[Packet]:
        """The packets from the key frame before the timestamp `target`."""
        if not self.clock.may_reset:
            self._container.seek(target, stream=self.stream)
            return self._container.demux(self.stream)
        # A timestamp may occur twice in such a file, so packets are skipped from the start, as far
        # as the target or the first reset.
        self._reopen()
        packets = self._container.demux(self.stream)
        held: list[Packet] = []
        last = None
        for packet in packets:
            stamp = packet.dts
            if stamp is None or stamp > target:
                return chain(held, [packet], packets)
            if last is not None and self.clock.is_reset(stamp - last):
                return chain(held, [packet], packets)
            if packet.is_keyframe and packet.pts is not None and packet.pts <= target:
                held.clear()
            held.append(packet)
            last = stamp
        return held

    def _usable(self, packets: Iterable[Packet], from_start: bool) -> Iterator[Packet]:
        """The packets that hold frames. The bytes that they span are noted as they pass."""
        # A broadcast is recorded from any point, and decodes from its first key frame.
        waiting = self.clock.may_reset
        first_byte, last = 0 if from_start else None, None
        self._span, ending = range(0), self._ending()
        try:
            for packet in packets:
                if packet.size == 0:
                    continue
                waiting = waiting and not packet.is_keyframe
                if waiting:
                    continue
                # Where streams were joined, a packet is marked corrupt although it is whole.
                if packet.is_corrupt and not self.clock.may_reset:
                    self._meet_unreadable()
                    continue
                last, position = packet, packet.pos or 0
                if first_byte is None:
                    first_byte = position
                self._span = range(first_byte, position + 1)
                ending.add(packet)
                yield packet
        except av.FFmpegError:
            self._meet_unreadable()
        self._span = range(first_byte or 0, sys.maxsize)
        if last is not None and (ending.is_cut() or self._has_part_after(last)):
            raise VideoError(f"{self.clip.path}: truncated: the file ends in the middle of a frame")

    def _ending(self) -> Ending:
        return Ending(self._container.format.name)

    def _has_part_after(self, last: Packet) -> bool:
        """FFmpeg takes half a frame of Y4M for the end of the file."""
        is_y4m = self._container.format.name == "yuv4mpegpipe"
        return is_y4m and (self._container.size or 0) > (last.pos or 0) + last.size

    def _damaged(self) -> VideoError:
        if self._time is None:
            cause = "not a video, or damaged or truncated: its first frame cannot be decoded"
        else:
            cause = f"damaged or truncated: cannot decode past {self._time:.2f} s"
        return VideoError(f"{self.clip.path}: {cause}")
