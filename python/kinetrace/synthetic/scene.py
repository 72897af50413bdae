"""The still background, and the noise of the camera that films it."""

import numpy as np
from numpy.typing import NDArray

from kinetrace.synthetic.actions import Floats
from kinetrace.synthetic.body import Rgb, hsv


def make_scene(size: tuple[int, int], rng: np.random.Generator) -> NDArray[np.uint8]:
    """A park or a hall, (H, W, 3). The lower third is always ground to stand on."""
    height, width = size
    # Both axes are in frame heights, so a scene looks the same at any size.
    y, x = (np.mgrid[:height, :width] + 0.5) / height
    horizon = rng.uniform(0.52, 0.64)
    image = np.zeros((height, width, 3))

    def paint(inside: Floats, color: Rgb, opacity: float = 1) -> None:
        """`inside` is the distance into the shape, negative outside it."""
        cover = opacity * np.clip(inside * height + 0.5, 0, 1)
        image[...] += cover[..., None] * (np.array(color) - image)

    def ripple(across: Floats, frequency: float) -> Floats:
        waves = [np.sin(across * frequency * k + rng.uniform(0, 7)) / k for k in (1, 2.3, 4.1)]
        return np.asarray(sum(waves))

    distance = 1 / (np.maximum(y - horizon, 0) + 0.3)
    sideways = (x - width / height / 2) * distance
    if rng.random() < 0.5:
        sky = np.array(hsv(rng.uniform(0.54, 0.6), rng.uniform(0.2, 0.45), 0.92))
        image[...] = sky + (y / horizon)[..., None] * (238 - sky)
        for rise, hue, value in ((0.16, 0.5, 0.78), (0.07, 0.34, 0.68)):
            paint(y - horizon + rise + 0.03 * ripple(x, 3.5), hsv(hue, 0.9 - value, value))
        for at in rng.uniform(0, width / height, rng.integers(2, 6)):
            crown = rng.uniform(0.04, 0.075)
            paint(np.minimum(0.007 - abs(x - at), y - horizon + 2 * crown), (132, 112, 92))
            leaves = crown - np.hypot(x - at, 0.85 * (y - horizon + 2 * crown))
            paint(leaves + 0.003 * ripple(x + y, 70), hsv(rng.uniform(0.2, 0.36), 0.38, 0.62))
        paint(y - horizon, hsv(rng.uniform(0.12, 0.28), rng.uniform(0.25, 0.42), 0.74))
        paint(y - horizon - 0.08 + 0.006 * ripple(x, 4), hsv(0.1, rng.uniform(0.05, 0.25), 0.78))
    else:
        image[...] = hsv(rng.random(), rng.uniform(0.04, 0.16), rng.uniform(0.78, 0.9))
        bay = rng.uniform(0.36, 0.55)
        across = abs((x + rng.random()) % bay - bay / 2)
        window = np.minimum(0.3 * bay - across, 0.12 - abs(y - 0.22))
        paint(window + 0.012, (244, 244, 240))
        paint(np.minimum(window, across - 0.005), hsv(0.57, rng.uniform(0.15, 0.3), 0.9))
        paint(y - horizon + 0.025, (150, 142, 134))
        paint(y - horizon, hsv(rng.uniform(0.07, 0.12), rng.uniform(0.15, 0.42), 0.8))
        seams = 0.002 - abs(sideways % 0.35 - 0.175) / distance
        paint(np.minimum(seams, y - horizon), (110, 90, 70), opacity=0.25)

    mottle = ripple(sideways, 6) * ripple(distance, 9) + rng.standard_normal(size)
    image += (mottle * np.where(y > horizon, 2.5, 0.8))[..., None]
    vignette = 1 - 0.12 * ((x * height / width - 0.5) ** 2 + (y - 0.5) ** 2)
    image *= rng.uniform(0.92, 1.04) * vignette[..., None]
    return np.asarray(image.clip(0, 255).round(), np.uint8)


class SensorNoise:
    """Each frame's noise is a different window on one drawn supply."""

    def __init__(self, size: tuple[int, int], deviation: float, rng: np.random.Generator) -> None:
        self._rng = rng
        count = 3 * size[0] * size[1]
        supply = deviation * rng.standard_normal(2 * count, np.float32)
        self._supply = supply.round().astype(np.int16)
        self._black, self._white = (np.full(count, level, np.int16) for level in (0, 255))

    def add(self, frames: NDArray[np.uint8]) -> None:
        """Changes (T, H, W, 3) frames in place."""
        count = frames[0].size
        for frame, offset in zip(frames, self._rng.integers(count, size=len(frames)), strict=True):
            noisy = frame.reshape(-1) + self._supply[offset : offset + count]
            noisy = np.minimum(np.maximum(noisy, self._black), self._white)
            frame[...] = noisy.reshape(frame.shape)
