import numpy as np
import pytest
from typer.testing import CliRunner

from clips import write_clip
from kinetrace.cli.app import app


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    """Four people, each a bar of their own width, who slide sideways or rise. In HEVC."""
    root = tmp_path_factory.mktemp("collection")
    for action, (dx, dy) in {"slide": (3, 0), "rise": (0, -3)}.items():
        (root / action).mkdir()
        for person in range(4):
            frames = np.full((12, 80, 80), 30, np.uint8)
            for t, frame in enumerate(frames):
                x, y = 10 + dx * t, 52 + dy * t
                frame[y : y + 16, x : x + 8 + person] = 220
            write_clip(root / action / f"person{person}.mp4", frames, codec="libx265")
    return root


@pytest.fixture
def run():
    """Runs the command in this process, and checks its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def opened(monkeypatch):
    """Grows by one for each video that this process opens."""
    import av

    files, real_open = [], av.open

    def counting_open(file, *arguments, **options):
        files.append(file)
        return real_open(file, *arguments, **options)

    monkeypatch.setattr(av, "open", counting_open)
    return files


@pytest.fixture
def contents():
    """Every file under a folder, hidden or not, with its bytes."""
    return lambda top: {p.relative_to(top): p.read_bytes() for p in top.rglob("*") if p.is_file()}
