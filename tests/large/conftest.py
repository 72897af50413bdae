import pytest

from support.clips import BAR_ACTIONS, moving_bar, write_clip


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    """Four people, each a bar of their own width, who slide sideways or rise. In HEVC."""
    root = tmp_path_factory.mktemp("collection")
    for action in BAR_ACTIONS:
        (root / action).mkdir()
        for person in range(4):
            frames = moving_bar(action, 8 + person, 12)
            write_clip(root / action / f"person{person}.mp4", frames, codec="libx265")
    return root


@pytest.fixture
def contents():
    """Every file under a folder, hidden or not, with its bytes."""
    return lambda top: {p.relative_to(top): p.read_bytes() for p in top.rglob("*") if p.is_file()}
