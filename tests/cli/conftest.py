import shutil

import numpy as np
import pytest

from kinetrace.recognizer import Recognizer
from kinetrace.video import write_video
from support.clips import BAR_ACTIONS, moving_bar


@pytest.fixture(scope="session")
def original_clips(tmp_path_factory):
    """Three people, each a bar of their own width, who slide sideways or rise."""
    root = tmp_path_factory.mktemp("clips")
    for width, person in enumerate(["ann", "bob", "cy"], 8):
        for action in BAR_ACTIONS:
            frames = np.stack([moving_bar(action, width, 14)] * 3, axis=-1)
            (root / action).mkdir(exist_ok=True)
            write_video(root / action / f"{person}_{action}.mp4", frames, fps=25)
    return root


@pytest.fixture
def clips(original_clips, tmp_path):
    return shutil.copytree(original_clips, tmp_path / "clips")


@pytest.fixture(scope="session")
def model(original_clips, tmp_path_factory):
    videos = sorted(original_clips.glob("*/*.mp4"))
    path = tmp_path_factory.mktemp("model") / "model.ktm"
    Recognizer(jobs=1, cache=False).fit(videos, [v.parent.name for v in videos]).save(path)
    return path
