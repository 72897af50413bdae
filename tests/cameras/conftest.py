import pytest

from support.clips import write_clip
from support.scenes import Scene


@pytest.fixture(scope="package")
def recording(tmp_path_factory):
    """Two actions, with stillness after each."""
    scene = Scene(9).wait(1).act("slide", 2).wait(3).act("rise", 2).wait(3)
    path = tmp_path_factory.mktemp("camera") / "yard.ts"
    return write_clip(path, scene.frames(), options={"g": "10", "bf": "0"})
