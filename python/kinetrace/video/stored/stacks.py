"""A reader's frames, gathered into one array for each of their fields."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.video.clip import Clip
from kinetrace.video.length import within_limit

# Room that is never written costs nothing, whereas growing an array is slow.
_RESERVED_FRAMES = 4096
_RESERVED_BYTES = 256 << 20
_ADVICE = "use iter_stream_features (for HEVC), iter_motion or a time range"


def stack_frames(
    clip: Clip, frames: Iterable[tuple[float, Mapping[str, Any]]], names: Sequence[str]
) -> tuple[NDArray[np.float64], dict[str, NDArray[Any]]]:
    """The times and the named fields. Each frame is copied as it comes, and then let go."""

    def bytes_of(timed: tuple[float, Mapping[str, Any]]) -> int:
        return sum(np.asarray(timed[1][name]).nbytes for name in names)

    times: list[float] = []
    stacks: dict[str, NDArray[Any]] = {}
    capacity = 0
    frames = within_limit(clip, frames, bytes_of, _ADVICE)
    for count, (time, frame) in enumerate(frames):
        if count == 0:
            first = {name: np.asarray(frame[name]) for name in names}
            capacity = min(_RESERVED_FRAMES, _RESERVED_BYTES // bytes_of((time, frame)))
            stacks = {name: np.empty((capacity, *f.shape), f.dtype) for name, f in first.items()}
        if count == capacity:
            capacity = count + count // 8 + 1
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
