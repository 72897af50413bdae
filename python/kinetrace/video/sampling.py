"""Choosing a few frames from a video whose length is not known until it ends."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Frame = TypeVar("Frame")
Kept = TypeVar("Kept")

_HELD_PER_PICK = 16


def spread_evenly(
    frames: Iterable[Frame], count: int, shrink: Callable[[Frame], Kept]
) -> list[Kept]:
    """`shrink` of the middle frame of each of `count` equal parts. Short videos repeat frames.

    One pass, in bounded memory: a long video is thinned as it is read, which moves a pick by at
    most an eighth of its part.
    """
    held: list[Kept] = []
    stride, total = 1, 0
    for frame in frames:
        if total % stride == 0:
            if len(held) == _HELD_PER_PICK * count:
                held, stride = held[::2], 2 * stride
            held.append(shrink(frame))
        total += 1
    middles = ((2 * part + 1) * total // (2 * count) for part in range(count))
    return [held[(middle + stride // 2) // stride] for middle in middles]
