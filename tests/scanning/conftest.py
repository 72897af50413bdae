import pytest

from kinetrace import Recognizer
from support.scenes import ACTIONS, Scene


@pytest.fixture(scope="session")
def examples():
    """Clips and labels of boxes of several sizes that slide or rise.

    They begin at different points of the movement, as a scan's windows do.
    """
    clips = [
        Scene(seed, side=18 + seed).act(action, 2).frames()[3 * seed : 3 * seed + 30]
        for action in ACTIONS[:2]
        for seed in range(6)
    ]
    return clips, [action for action in ACTIONS[:2] for _ in range(6)]


@pytest.fixture(scope="session")
def model(examples):
    return Recognizer(jobs=1, cache=False).fit(*examples)
