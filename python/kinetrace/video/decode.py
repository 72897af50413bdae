"""Decoding a clip's frames in display order, refusing a file that is not whole."""

import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Self, TypeAlias

import av

from kinetrace.errors import InputError, VideoError
from kinetrace.video.clip import Clip
from kinetrace.video.clock import Clock
from kinetrace.video.container import check_frame_size, open_video
from kinetrace.video.pixels import Geometry
from kinetrace.video.structure import check_structure, check_transport_stream

Packet: TypeAlias = "av.Packet[av.VideoStream]"

# Seconds before the wanted frame to seek to, tried in turn: a seek may land past its target.
_SEEK_MARGINS = (0, 0.25, 2, 20)
_LATEST_STAMP = 2**62
_JPEG_END = b"\xff\xd9"


class Decoder:
    """One pass over a clip. Opening decodes the file's first frame, which sets time and size."""

    def __init__(self, clip: Clip, threads: int = 1) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"threads must be a whole number, 1 or more, got {threads!r}")
        self.clip = clip
        self._threads = threads
        self._time: float | None = None
        self._start = float(clip.start or 0)
        self._end = math.inf if clip.end is None else float(clip.end)
        self._open()
        try:
            self.clock = Clock(self._container, self.stream)
            self._first = self._begin()
            self.geometry = Geometry(self._first, self.stream.sample_aspect_ratio)
            check_frame_size(clip.path, *self.geometry.size)
        except BaseException:
            self._container.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    @property
    def duration(self) -> float | None:
        """The file's length in seconds as its header gives it."""
        if not self.clock.stamped:
            return None
        if self.stream.duration and self.stream.time_base:
            return float(self.stream.duration * self.stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def indexed_frames(self) -> int:
        """How many frames the index lists, if the clip is a whole file; otherwise 0."""
        whole = self._start == 0 and self._end == math.inf
        return len(self.stream.index_entries) if whole else 0

    def has_more_frames_than(self, limit: int) -> bool:
        """Answers without decoding. Where the header leaves doubt, the packets are counted."""
        seconds = min(self._end, self.duration or math.inf) - self._start
        if max(seconds * self.clock.rate, self.indexed_frames) <= limit:
            return False
        container, stream = open_video(self.clip.path)
        count = 0
        with closing(container), suppress(av.FFmpegError):
            for number, packet in enumerate(container.demux(stream)):
                stamp = packet.dts if self.clock.stamped else None
                time = number / self.clock.rate if stamp is None else self.clock.seconds_at(stamp)
                count += packet.size > 0 and not packet.is_discard and time >= self._start
                if count > limit or time >= self._end:
                    break
        return count > limit

    def __iter__(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame of the clip with its time. There is at least one."""
        start, end, advance = self._start, self._end, self.clock.advance
        first = self._seek() if start > 0 and self.clock.stamped else self._first
        found = False
        for frame in chain([first], self._frames):
            time = self._time = advance(frame)
            if time >= end:
                break
            if frame.is_corrupt:
                raise self._damaged()
            if time >= start:
                found = True
                yield time, frame
        if self._container.format.name == "mpegts":
            check_transport_stream(self.clip.path, self._span)
        else:
            check_structure(self.clip.path, self._span)
        if not found:
            last = f"; the last is at {time:.3f} s" if time < start else ""
            raise VideoError(f"{self.clip}: no frames in this time range{last}")

    def _open(self) -> None:
        self._container, self.stream = open_video(self.clip.path, self._threads)

    def _reopen(self) -> None:
        self._container.close()
        self._open()

    def _begin(self) -> av.VideoFrame:
        """Starts decoding a file that has just been opened, and returns its first frame."""
        self._frames = self._decode(self._container.demux(self.stream), from_start=True)
        first = next(self._frames, None)
        if first is None:
            raise self._damaged()
        self.clock.start(first)
        self._time = 0.0
        return first

    def _seek(self) -> av.VideoFrame:
        """Restarts decoding at a frame no later than the clip's start, and returns that frame."""
        for margin in _SEEK_MARGINS:
            if margin >= self._start:
                break
            target = min(self.clock.stamp_at(self._start - margin), _LATEST_STAMP)
            # Real damage is met again, and reported, on the way from the file's start.
            with suppress(av.FFmpegError, VideoError):
                self._frames = self._decode(self._packets_from(target), from_start=False)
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

    def _decode(self, packets: Iterable[Packet], from_start: bool) -> Iterator[av.VideoFrame]:
        decode = self.stream.codec_context.decode
        # A broadcast is recorded from any point, and decodes from its first key frame.
        waiting = self.clock.may_reset
        first_byte, last = 0 if from_start else None, None
        self._span = range(0)
        try:
            for packet in packets:
                if packet.size == 0:
                    continue
                waiting = waiting and not packet.is_keyframe
                if waiting:
                    continue
                # Where streams were joined, a packet is marked corrupt although it is whole.
                if packet.is_corrupt and not self.clock.may_reset:
                    raise self._damaged()
                last, position = packet, packet.pos or 0
                if first_byte is None:
                    first_byte = position
                self._span = range(first_byte, position + 1)
                yield from decode(packet)
            self._span = range(first_byte or 0, sys.maxsize)
            if last is not None:
                self._check_ending(last)
            yield from decode(None)
        except av.FFmpegError as error:
            raise self._damaged() from error

    def _check_ending(self, last: Packet) -> None:
        """Finds half a frame where FFmpeg takes it for a whole one, or for the end of the file."""
        name, cut = self._container.format.name, False
        if name == "yuv4mpegpipe":
            cut = (self._container.size or 0) > (last.pos or 0) + last.size
        elif name in ("mjpeg", "jpeg_pipe"):
            cut = _JPEG_END not in bytes(last)
        if cut:
            raise VideoError(f"{self.clip.path}: truncated: the file ends in the middle of a frame")

    def _damaged(self) -> VideoError:
        if self._time is None:
            cause = "not a video, or damaged or truncated: its first frame cannot be decoded"
        else:
            cause = f"damaged or truncated: cannot decode past {self._time:.2f} s"
        return VideoError(f"{self.clip.path}: {cause}")
