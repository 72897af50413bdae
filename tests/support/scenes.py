"""A room with a patterned box in it, whose every movement is known."""

import numpy as np
from scipy import ndimage

FPS = 25
SIZE = (120, 160)
ACTIONS = ("slide", "rise", "swell")


def texture(shape, rng, grain=2.0):
    pattern = ndimage.gaussian_filter(rng.normal(size=shape), grain)
    return pattern / pattern.std()


class Scene:
    """Each method adds some seconds and returns the scene. `truth` lists the actions."""

    def __init__(self, seed=0, side=22, noise=1.5):
        self._rng, self._noise, self._side = np.random.default_rng(seed), noise, side
        self.room = 90 + 18 * texture(SIZE, self._rng)
        self._box = 190 + 25 * texture((64, 64), self._rng)
        self._place = np.array([50.0, 60.0])
        self.present = True
        self.truth, self._frames = [], []

    @property
    def now(self):
        return len(self._frames) / FPS

    def wait(self, seconds):
        for _ in range(round(seconds * FPS)):
            self._shoot(self._side)
        return self

    def act(self, action, seconds):
        """The box goes to and fro, or swells and shrinks, every 0.8 s."""
        start = self.now
        for step in range(round(seconds * FPS)):
            way = 1 if (step + 5) % 20 < 10 else -1
            self._place += way * np.array({"slide": (0, 2), "rise": (-2, 0)}.get(action, (0, 0)))
            swell = round(14 * np.sin(step * np.pi / 20) ** 2) if action == "swell" else 0
            self._shoot(self._side + 2 * swell)
        self.truth.append((start, self.now, action))
        return self

    def frames(self):
        return np.stack(self._frames)

    def _shoot(self, side):
        frame = self.room.copy()
        if self.present:
            top, left = (self._place - (side - self._side) / 2).astype(int)
            box = ndimage.zoom(self._box[: self._side, : self._side], side / self._side, order=0)
            frame[top : top + side, left : left + side] = box
        frame += self._noise * self._rng.standard_normal(SIZE, np.float32)
        self._frames.append(frame.round().clip(0, 255).astype(np.uint8))
