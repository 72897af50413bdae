"""Models saved by releases. They are never made again: every later release must open them."""

import json
from pathlib import Path

import numpy as np
import pytest

from kinetrace import Recognizer
from kinetrace.storage import FORMAT_VERSION

HERE = Path(__file__).parent


def test_the_current_format_has_models():
    assert list(HERE.glob(f"v{FORMAT_VERSION}/*.ktm"))


@pytest.mark.parametrize("path", sorted(HERE.glob("v*/*.ktm")), ids=lambda path: path.stem)
def test_a_released_model_gives_the_scores_that_it_gave(path):
    expected = json.loads((path.parent / "scores.json").read_text())[path.name]
    model = Recognizer.load(path)
    assert model.classes_.tolist() == ["run", "squat"]
    scores = model.predict_proba([HERE / clip for clip in expected])
    # The block search has been mended since, which moves the scores that rest on it a little.
    # Those of a model that follows subjects rest on the tracker's boxes too.
    tolerance = {"motion": 5e-3, "motion_following": 0.05}.get(path.stem, 1e-3)
    np.testing.assert_allclose(scores, list(expected.values()), atol=tolerance)


@pytest.mark.parametrize("path", sorted(HERE.glob("v*/*.ktm")), ids=lambda path: path.stem)
def test_a_released_model_finds_clips_as_familiar_as_it_did(path):
    """Those that are not listed were saved without a measure of it."""
    listed = json.loads((path.parent / "familiarity.json").read_text())
    expected = listed.get(path.name, {"run.mp4": np.inf})
    answers = Recognizer.load(path).recognize([HERE / clip for clip in expected])
    np.testing.assert_allclose([a.familiarity for a in answers], list(expected.values()), atol=0.05)


@pytest.mark.parametrize(
    "name",
    ["weizmann-motion", "weizmann-growth", "weizmann-hevc", "weizmann-stream", "ucf4-motion"],
)
def test_a_model_trained_on_public_data_loses_at_most_one_right_answer(data, run, name):
    """Such models stay out of the repository, as the data does. A clip's folder is its class."""
    folder = data.parent / "released" / "0.2.0"
    if not folder.is_dir():
        pytest.skip("there is no released/0.2.0 beside KINETRACE_DATA")
    listed = json.loads((folder / "labels.json").read_text())[f"{name}.ktm"]
    before = {data / clip: label for clip, label in listed.items()}
    printed = run("predict", folder / f"{name}.ktm", *before, "--json", "--jobs", 1).stdout
    now = {Path(line["path"]): line["label"] for line in map(json.loads, printed.splitlines())}
    assert now.keys() == before.keys()
    lost = {clip.name: now[clip] for clip in now if before[clip] == clip.parent.name != now[clip]}
    assert len(lost) <= 1, lost
