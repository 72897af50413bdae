"""Maps with a value for each 8x8 block, brought to the frame that `read_frames` gives."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.video.clip import Size
from kinetrace.video.grid import BLOCK

UPRIGHT = (False, False, False)


class Regrid:
    """Turns and stretches maps of a `stored` frame. A block takes the value under its centre."""

    def __init__(self, stored: Size, orientation: tuple[bool, bool, bool], size: Size) -> None:
        self._transposed, flip_x, flip_y = orientation
        height, width = stored[::-1] if self._transposed else stored
        self._rows = _sources(height, size[0], flip_y)
        self._columns = _sources(width, size[1], flip_x)
        scales = [(-1) ** flip_x * size[1] / width, (-1) ** flip_y * size[0] / height]
        self._scales = np.tile(np.array(scales, np.float32), (len(self._columns), 1))

    def __call__(self, blocks: NDArray[Any]) -> NDArray[Any]:
        turned = blocks.swapaxes(0, 1) if self._transposed else blocks
        return turned.take(self._rows, axis=0).take(self._columns, axis=1)

    def vectors(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        turned = self(vectors[..., ::-1] if self._transposed else vectors)
        # Adding zero turns -0.0 into 0.0.
        return np.asarray(turned * self._scales + 0, np.float32)


@lru_cache(maxsize=16)
def regrid_for(stored: Size, orientation: tuple[bool, bool, bool], size: Size) -> Regrid | None:
    """None where the maps are right as they are."""
    return None if (stored, orientation) == (size, UPRIGHT) else Regrid(stored, orientation, size)


def _sources(stored: int, shown: int, flipped: bool) -> NDArray[np.intp]:
    starts = np.arange(0, shown, BLOCK)
    centres = (starts + np.minimum(starts + BLOCK, shown)) / (2 * shown)
    return ((1 - centres if flipped else centres) * stored / BLOCK).astype(np.intp)
