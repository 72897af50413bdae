import pytest

from kinetrace import Recognizer
from support.scenes import ACTIONS, Scene


@pytest.fixture(scope="session")
def examples():
    """Clips and labels of boxes of several sizes that slide or rise."""
    clips = [
        Scene(seed, side=18 + seed).act(action, 1.2).frames()
        for action in ACTIONS[:2]
        for seed in range(6)
    ]
    return clips, [action for action in ACTIONS[:2] for _ in range(6)]


@pytest.fixture(scope="session")
def model(examples):
    return Recognizer(jobs=1, cache=False).fit(*examples)
