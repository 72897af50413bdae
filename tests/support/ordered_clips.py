"""A task that only the order of frames can solve, and networks small enough to test on it."""

import numpy as np

from kinetrace import Recognizer


def ordered_clips(pairs, seed=0):
    """Videos, labels and groups. A patch sinks, and each "up" clip is a "down" clip backwards."""
    random = np.random.default_rng(seed)
    videos = []
    for _ in range(pairs):
        patch = np.kron(random.integers(130, 256, (6, 8)), np.ones((3, 3)))
        top, left = random.integers(0, 6), random.integers(4, 36)
        video = np.full((random.integers(11, 15), 64, 64), 40, np.uint8)
        for time, frame in enumerate(video):
            frame[top + 3 * time :][:18, left : left + 24] = patch
        videos += [video, video[::-1]]
    return videos, ["down", "up"] * pairs, [index // 2 for index in range(2 * pairs)]


def small(method, **settings):
    sizes = {"frames": 14, "width": 8}
    if not method.startswith("rgb"):
        sizes["size"] = 64
    if not method.endswith(":lstm"):
        sizes["side"] = 32
    return Recognizer(method, settings=sizes | settings, jobs=1, device="cpu")
