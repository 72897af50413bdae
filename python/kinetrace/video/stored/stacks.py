"""A reader's frames, gathered into one array for each of their fields."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import VideoError
from kinetrace.video import limits
from kinetrace.video.clip import Clip

# Room that is never written costs nothing, whereas growing an array is slow.
_RESERVED_FRAMES = 4096
_RESERVED_BYTES = 256 << 20


def stack_frames(
    clip: Clip, frames: Iterable[tuple[float, Mapping[str, Any]]], names: Sequence[str]
) -> tuple[NDArray[np.float64], dict[str, NDArray[Any]]]:
    """The times and the named fields. Each frame is copied as it comes, and then let go."""
    times: list[float] = []
    stacks: dict[str, NDArray[Any]] = {}
    capacity = most = 0
    for count, (time, frame) in enumerate(frames):
        if count == 0:
            first = {name: np.asarray(frame[name]) for name in names}
            frame_bytes = sum(field.nbytes for field in first.values())
            most = limits.MAX_VIDEO_BYTES // frame_bytes
            capacity = min(_RESERVED_FRAMES, _RESERVED_BYTES // frame_bytes, most)
            stacks = {name: np.empty((capacity, *f.shape), f.dtype) for name, f in first.items()}
        if count == most:
            raise VideoError(
                f"{clip}: too long to hold in memory, over the limit of "
                f"{limits.MAX_VIDEO_BYTES / 2**30:g} GiB ({most} frames of this size); "
                "use a time range, or iter_stream_features"
            )
        if count == capacity:
            capacity = min(count + count // 8 + 1, most)
            _resize(stacks.values(), capacity)
        for name, stack in stacks.items():
            stack[count] = frame[name]
        times.append(time)
    _resize(stacks.values(), len(times))
    return np.array(times), stacks


def _resize(stacks: Iterable[NDArray[Any]], count: int) -> None:
    for stack in stacks:
        # In place: a large block is remapped, not copied. No view of it is alive.
        stack.resize((count, *stack.shape[1:]), refcheck=False)
