"""Footage from a source of compressed video: its frames, its breaks and its losses."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import count

from kinetrace.errors import VideoError
from kinetrace.video.container import check_frame_size
from kinetrace.video.footage.base import Footage
from kinetrace.video.footage.decoding import Decoding, Picture
from kinetrace.video.footage.frame import Frame, Framer
from kinetrace.video.footage.losses import Losses
from kinetrace.video.footage.source import Coded, Feed, Gap, Item, Source
from kinetrace.video.footage.spool import Spool
from kinetrace.video.footage.timeline import Timeline, WallClock
from kinetrace.video.pixels import Geometry

# A live source gets this long to report its own time-out, which brings the last frames with it.
_GRACE = 0.25


class CodedFootage(Footage):
    def __init__(
        self,
        source: Source,
        timeout: float,
        give_up: float | None,
        keep: bool,
        notify: Callable[[str], None] | None,
    ) -> None:
        super().__init__(source.name, keep)
        self.live, self.duration = source.live, source.duration
        self._source, self._timeout, self._give_up, self._notify = source, timeout, give_up, notify
        self._losses = Losses(self._say)
        self._spool = Spool() if keep else None
        self._timeline, self._wall = Timeline(source.live), WallClock()
        self._framer: Framer | None = None
        self._decoding: Decoding | None = None
        self._numbers = count()
        self._time: float | None = None
        self._arrival = self._waited = 0.0
        self._unbroken = self._damaged = self._hole = self._past_end = False

    @property
    def losses(self) -> tuple[str, ...]:
        return self._losses.lines

    def forget(self, before: float) -> None:
        if self._spool:
            self._spool.forget(before)

    def close(self) -> None:
        if not self._closed:
            super().close()
            self._source.close()
            if self._spool:
                self._spool.close()

    def _read_again(self, start: float, end: float) -> Iterator[Frame]:
        if self._spool and self._framer:
            for decoded, seconds, epoch in self._spool.decode(start, end):
                yield self._framer(decoded, seconds, epoch)

    def _read(self) -> Generator[Frame | None, None, None]:
        for frame in self._play():
            yield frame
            if self._stopped:
                break
        if self._closed:
            return
        if not self._stopped:
            self._finish()
        else:
            self._source.close()
            if self._damaged and self._time is not None:
                self._losses.add(f"damaged after {self._time:.2f} s")

    def _play(self) -> Iterator[Frame | None]:
        items = iter(self._source)
        while not (self._stopped or self._past_end):
            began = time.monotonic()
            try:
                item = next(items)
            except StopIteration:
                yield from self._flush()
                return
            # Only waiting counts, so that a slow consumer is not taken for a silent source.
            self._waited += time.monotonic() - began
            self.dropped, self.reconnects = self._source.dropped, self._source.reconnects
            yield from self._take(item)
            if self._source.may_stall:
                yield from self._watch()

    def _take(self, item: Item) -> Iterator[Frame | None]:
        if isinstance(item, Coded):
            yield from self._decode(item)
        elif isinstance(item, str):
            self._say(item)
        elif item is Gap.DAMAGED and self._decoding:
            self._decoding.miss()
        elif item is Gap.SKIPPED:
            yield from self._flush()
            yield from self._break()
            # Half a frame is what a lost connection leaves, and no loss of its own.
            self._damaged, self._hole = False, True

    def _watch(self) -> Iterator[None]:
        if self._waited >= self._timeout + _GRACE and self._unbroken:
            self._say(f"no video for {self._timeout:g} s")
            yield from self._break()
        if self._give_up and self._waited >= self._give_up and not self._source.replaying:
            yield from self._break()
            self._source.close()
            raise VideoError(f"{self.name}: gave up after {self._give_up:g} s without video")

    def _decode(self, coded: Coded) -> Iterator[Frame | None]:
        if self._decoding and self._decoding.damaged and coded.packet.is_keyframe:
            # What the decoder remembers from before a hole would misplace the frames after it.
            yield from self._flush()
            yield from self._break()
            if self._past_end:
                return
        decoding = self._decoding = self._decoding or Decoding(coded.feed)
        if not decoding.wants(coded):
            return
        number, self._arrival = next(self._numbers), coded.arrival
        if self._spool:
            self._spool.add_packet(coded, number, decoding.is_fresh)
        yield from self._show(decoding.decode(coded, number), decoding.feed)

    def _flush(self) -> Iterator[Frame | None]:
        decoding, self._decoding = self._decoding, None
        if decoding:
            yield from self._show(decoding.flush(), decoding.feed)
            decoding.feed.decoder.flush_buffers()
            self._damaged |= decoding.damaged and not self._past_end

    def _show(self, pictures: Iterable[Picture], feed: Feed) -> Iterator[Frame | None]:
        for picture in pictures:
            if picture.damaged or picture.after_damage:
                self._damaged = True
                yield from self._break()
            if picture.damaged:
                self._timeline.skip(feed, picture.frame)
                continue
            hole, self._hole = self._hole or self._damaged, False
            now = self._timeline.advance(feed, picture.frame, self._arrival, hole)
            if self._damaged and now > self._source.start:
                since = self._source.start if self._time is None else self._time
                self._losses.add(f"damaged from {since:.2f} to {now:.2f} s, which was skipped")
            self._damaged, self._waited = False, 0.0
            if feed.clock.was_reset:
                yield from self._break()
            if now >= self._source.end:
                self._past_end = True
                return
            if now >= self._source.start:
                yield self._frame(picture, feed, now)

    def _frame(self, picture: Picture, feed: Feed, now: float) -> Frame:
        if self._framer is None:
            geometry = Geometry(picture.frame, feed.pixel_aspect)
            check_frame_size(self.name, *geometry.size)
            self._framer = Framer(geometry)
        epoch = self._wall(now, self._arrival) if self.live else None
        if self._spool:
            self._spool.add_frame(picture, now, epoch)
        self._time, self._unbroken = now, True
        return self._framer(picture.frame, now, epoch)

    def _break(self) -> Iterator[None]:
        if self._unbroken:
            self._unbroken = False
            self._wall.restart()
            yield None

    def _finish(self) -> None:
        fault = self._source.fault()
        if self._time is None:
            ranged = (self._source.start > 0 or self._past_end) and not self._damaged
            cause = "no frames in this time range" if ranged else "no frame can be decoded"
            raise VideoError(f"{self.name}: {fault or cause}")
        if fault and fault.startswith("truncated"):
            self._losses.add(f"{fault}; the last frame is at {self._time:.2f} s")
        elif self._damaged:
            self._losses.add(f"damaged or truncated: cannot decode past {self._time:.2f} s")
        elif fault and not self.losses:
            self._losses.add(fault)

    def _say(self, news: str) -> None:
        if self._notify:
            self._notify(f"{self.name}: {news}")
