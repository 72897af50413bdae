import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from kinetrace.cli.app import app
from kinetrace.recognizer import Recognizer
from kinetrace.video import write_video


@pytest.fixture(scope="session")
def original_clips(tmp_path_factory):
    """Three people, each a bar of their own width, who slide sideways or rise."""
    root = tmp_path_factory.mktemp("clips")
    for width, person in enumerate(["ann", "bob", "cy"], 8):
        for action, (dx, dy) in {"slide": (3, 0), "rise": (0, -3)}.items():
            frames = np.full((14, 80, 80, 3), 30, np.uint8)
            for t, frame in enumerate(frames):
                x, y = 10 + dx * t, 52 + dy * t
                frame[y : y + 16, x : x + width] = 220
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


@pytest.fixture
def run():
    """Runs the command in this process, and checks its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def decoded(monkeypatch):
    """Grows by one for each video that this process opens."""
    import av

    opened = []
    real_open = av.open

    def counting_open(file, *arguments, **options):
        opened.append(file)
        return real_open(file, *arguments, **options)

    monkeypatch.setattr(av, "open", counting_open)
    return opened
