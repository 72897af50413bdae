"""Memory for large results. Clearing fresh pages takes almost as long as computing Growth."""

import math
import mmap
import sys
import weakref
from collections import deque
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

# Below this, malloc reuses freed blocks by itself.
MIN_RECYCLED = 32 << 20
MAX_RECYCLED = 512 << 20

# Appending and popping are atomic, so no lock is needed, and none can be held across a fork.
_spare: deque[mmap.mmap] = deque(maxlen=1)


def empty_bytes(shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Like `np.empty`, but a large array takes the memory of the last one that was freed."""
    size = math.prod(shape)
    if sys.platform == "linux" and MIN_RECYCLED <= size <= MAX_RECYCLED:
        with suppress(OSError):  # No huge pages, or no memory, which NumPy will report.
            block = _take(size)
            owner = np.frombuffer(block, np.uint8, size)  # Every view keeps this array alive.
            weakref.finalize(owner, _keep, block).atexit = False
            return owner.reshape(shape)
    return np.empty(shape, np.uint8)


def _take(size: int) -> mmap.mmap:
    with suppress(IndexError):
        block = _spare.pop()
        if size <= len(block) <= 2 * size:
            return block
    block = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    block.madvise(mmap.MADV_HUGEPAGE)
    return block


def _keep(block: mmap.mmap) -> None:
    with suppress(OSError):
        block.madvise(mmap.MADV_FREE)  # The system may take the pages back until they are written.
        _spare.append(block)
