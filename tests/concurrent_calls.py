"""Calls all of kinetrace from threads and forks: `python tests/concurrent_calls.py ROUNDS`.

Every answer must equal that of a call made alone. It runs in a process of its own, so that a
deadlock can be ended.
"""

import faulthandler
import multiprocessing
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

import kinetrace
from kinetrace import Recognizer
from support.clips import write_clip

MODELS = Path(__file__).parent / "models" / "v1"
PATIENCE = 60


def make_calls(folder):
    frames = np.full((8, 64, 64), 30, np.uint8)
    for t, frame in enumerate(frames):
        frame[20:44, 4 + 5 * t : 16 + 5 * t] = 220
    video = write_clip(folder / "bar.mp4", frames, codec="libx265", fps=5)

    def load(name):
        return Recognizer.load(MODELS / f"{name}.ktm").set_params(jobs=2, cache=False, device="cpu")

    linear, forest, network = map(load, ["motion", "hevc", "rgb_c3d"])
    return [
        lambda: kinetrace.read_frames(video, color="rgb"),
        lambda: kinetrace.median_background(video, threads=2),
        lambda: kinetrace.foreground(video, threads=2),
        lambda: kinetrace.growth_patterns(video, threads=2),
        lambda: kinetrace.estimate_motion(video, threads=2).vectors,
        lambda: kinetrace.encode_features(video).variables,
        lambda: kinetrace.stream_features(video).variables,
        lambda: kinetrace.stream_motion(video).vectors,
        lambda: linear.predict_proba([video, frames]),
        lambda: forest.predict_proba([video]),
        lambda: network.predict_proba([video]),
        lambda: load("growth_resnet").predict_proba([video]),
        lambda: [(e.start, e.end, e.score) for e in kinetrace.scan(linear, video)],
    ]


class Checks(torch.utils.data.Dataset):
    def __init__(self, calls):
        self.calls, self.expected = calls, [call() for call in calls]
        assert all(len(answer) for answer in self.expected)

    def __len__(self):
        return len(self.calls)

    def __getitem__(self, index):
        np.testing.assert_allclose(self.calls[index](), self.expected[index], atol=1e-5)
        return index

    def run(self, first=0):
        for index in np.roll(range(len(self)), -first):
            self[index]


@contextmanager
def busy(checks):
    """Other threads are inside calls for the length of the block."""
    done = threading.Event()

    def work(index):
        while not done.is_set():
            checks[index % len(checks)]
            index += 1

    with ThreadPoolExecutor(2) as pool:
        working = [pool.submit(work, first) for first in (5, len(checks) - 1)]
        try:
            yield
        finally:
            done.set()
        for thread in working:
            thread.result()


def in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0, f"the fork ended with {child.exitcode}"


def main(rounds):
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(make_calls(Path(folder)))
        for _ in range(rounds):
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(checks.__getitem__, np.repeat(range(len(checks)), 3)))
            in_a_fork(checks.run)
            with busy(checks):
                in_a_fork(checks.run)
                loader = torch.utils.data.DataLoader(
                    checks, num_workers=2, multiprocessing_context="fork", timeout=PATIENCE
                )
                assert torch.cat(list(loader)).tolist() == list(range(len(checks)))
    print("all agree")


if __name__ == "__main__":
    main(int(sys.argv[1]))
