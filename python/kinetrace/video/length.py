"""Refusing a video that is too long to hold, before most of it has been decoded."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import TypeVar

import av
from av.container import InputContainer

from kinetrace.errors import KinetraceError
from kinetrace.video import limits
from kinetrace.video.clip import Pixels, VideoLike, as_clip, frames_of, rate_of, refusal
from kinetrace.video.clock import Clock
from kinetrace.video.container import is_folder, open_video, stated_duration
from kinetrace.video.images import list_frames

Item = TypeVar("Item")

# Looking ahead opens a file again, which a short clip of small frames is spared.
_SHORT_FRAMES = 100
_SHORT_SHARE = 256


def within_limit(
    video: VideoLike,
    items: Iterable[Item],
    bytes_of: Callable[[Item], int],
    advice: str,
    *,
    most_bytes: int | None = None,
    gap: float = 0,
    fps: float | None = None,
) -> Iterator[Item]:
    """Passes on an item for each frame, and raises early if the caller could not hold them all.

    Each costs `bytes_of` the first. `gap` is the least time between the frames that give one.
    """
    most_bytes = most_bytes or limits.MAX_VIDEO_BYTES
    most = look_at = 0
    for count, item in enumerate(items):
        if count == 0:
            most = most_bytes // bytes_of(item)
            look_at = min(_SHORT_FRAMES, most // _SHORT_SHARE)
        if count == most or (count == look_at and has_more_frames(video, most, gap, fps)):
            raise too_long(video, most_bytes, most, advice)
        yield item


def check_length(video: Pixels, bytes_each: int, advice: str) -> None:
    """Refuses an array as `within_limit` does a file. A view or a memory map may be of any size."""
    if len(video) > (most := limits.MAX_VIDEO_BYTES // bytes_each):
        raise too_long(video, limits.MAX_VIDEO_BYTES, most, advice)


def too_long(video: VideoLike, most_bytes: int, frames: int, advice: str) -> KinetraceError:
    limit = f"the limit of {most_bytes / 2**30:g} GiB ({frames} frames of this size)"
    return refusal(video, f"is too long to hold in memory, over {limit}; {advice}")


def has_more_frames(video: VideoLike, limit: int, gap: float = 0, fps: float | None = None) -> bool:
    """Counts, without decoding, the frames that are at least `gap` seconds apart."""
    rate = rate_of(video, fps)
    if (frames := frames_of(video)) is not None:
        return len(frames) > limit * max(1, math.ceil(gap * rate))
    clip = as_clip(video)
    start, end = float(clip.start or 0), float(clip.end or math.inf)
    if is_folder(clip.path):
        times = (place / rate for place, _ in list_frames(clip.path))
        return _more_than(limit, times, start, end, gap)
    container, stream = open_video(clip.path, whole=False)
    with closing(container):
        clock = Clock(container, stream)
        duration = stated_duration(container, stream) if clock.stamped else None
        indexed = len(stream.index_entries) if (start, end) == (0, math.inf) else 0
        if max((min(end, duration or math.inf) - start) * clock.rate, indexed) <= limit:
            return False
        # A header may claim too much, so only the packets themselves refuse a file.
        return _more_than(limit, _packet_times(container, stream, clock), start, end, gap)


def _packet_times(
    container: InputContainer, stream: av.VideoStream, clock: Clock
) -> Iterator[float]:
    """Within a few frames of the true times, as packets are not in display order."""
    started = False
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if packet.size and not packet.is_discard:
                packet.pts = packet.dts
                if not started and (packet.dts is not None or not clock.stamped):
                    clock.start(packet)
                    started = True
                yield clock.advance(packet) if started else 0.0


def _more_than(limit: int, times: Iterable[float], start: float, end: float, gap: float) -> bool:
    count, kept = 0, -math.inf
    for time in times:
        if count > limit or time >= end:
            break
        if time >= start and time - kept >= gap:
            count, kept = count + 1, time
    return count > limit
