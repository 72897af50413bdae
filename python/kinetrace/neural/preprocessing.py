"""Frames as an encoder saw them in training: resized, cropped at the centre and normalised."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

# Pillow's numbers for its filters, which the configuration uses.
_FILTERS = {2: "bilinear", 3: "bicubic"}
_MAX_ASPECT = 4


class Preprocessor:
    def __init__(self, config: dict[str, Any], side: int) -> None:
        size = config["size"]
        self._short = int(size["shortest_edge"] if isinstance(size, dict) else size)
        if self._short < side:
            raise ValueError(f"frames resized to {self._short} cannot be cropped to {side}")
        self._side = side
        self._filter = _FILTERS[config["resample"]]
        self._mean, self._std = (
            torch.tensor(config[key], dtype=torch.float32).view(3, 1, 1)
            for key in ("image_mean", "image_std")
        )

    def crop(self, frame: NDArray[np.uint8]) -> torch.Tensor:
        """An RGB frame as uint8 (3, side, side)."""
        # The ends of a very long strip are dropped before they are enlarged for nothing.
        reach = _MAX_ASPECT * min(frame.shape[:2])
        frame = frame[_middle(frame.shape[0], reach), _middle(frame.shape[1], reach)]
        height, width = (self._short * n // min(frame.shape[:2]) for n in frame.shape[:2])
        pixels = torch.from_numpy(frame.copy()[np.newaxis]).permute(0, 3, 1, 2)
        resized = torch.nn.functional.interpolate(
            pixels, (height, width), mode=self._filter, antialias=True
        )
        return resized[0, :, _middle(height, self._side), _middle(width, self._side)].clone()

    def normalise(self, crops: list[torch.Tensor]) -> torch.Tensor:
        """float32 (T, 3, side, side)."""
        return (torch.stack(crops).contiguous() / 255 - self._mean) / self._std


def _middle(length: int, kept: int) -> slice:
    start = max(0, (length - kept) // 2)
    return slice(start, start + kept)
