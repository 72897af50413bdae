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
    np.testing.assert_allclose(scores, list(expected.values()), atol=1e-3)


@pytest.mark.parametrize("path", sorted(HERE.glob("v*/*.ktm")), ids=lambda path: path.stem)
def test_a_released_model_finds_clips_as_familiar_as_it_did(path):
    """Those that are not listed were saved without a measure of it."""
    listed = json.loads((path.parent / "familiarity.json").read_text())
    expected = listed.get(path.name, {"run.mp4": np.inf})
    answers = Recognizer.load(path).recognize([HERE / clip for clip in expected])
    np.testing.assert_allclose([a.familiarity for a in answers], list(expected.values()), atol=0.05)
