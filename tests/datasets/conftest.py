import pytest


@pytest.fixture
def make_files(tmp_path):
    """Makes files that all differ. Datasets are read without opening a video."""

    def make(*names):
        for name in names:
            path = tmp_path / "set" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(name)
        return tmp_path / "set"

    return make
