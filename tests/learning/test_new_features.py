"""A kind of feature is one module, `support.bands`, and one row of `FEATURES`."""

import inspect
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from kinetrace import InputError, Recognizer, scan
from kinetrace.features import FEATURES, FusionFeatures, GrowthTemplates
from kinetrace.video import write_video
from support.bands import Bands

LABELS = ["high", "low"] * 3


class SwappedBands(Bands):
    version = 2

    def row(self, arrays):
        return super().row(arrays)[::-1]


def sliding_block(label, speed, count=30):
    frames = np.full((count, 64, 96), 40, np.uint8)
    top = 4 if label == "high" else 38
    for number, frame in enumerate(frames):
        frame[top : top + 22, speed * number % 72 :][:, :22] = 220
    return frames


def trained(**settings):
    videos = [sliding_block(label, 2 + number // 2) for number, label in enumerate(LABELS)]
    return Recognizer("bands", settings=settings, jobs=1).fit(videos, LABELS)


@pytest.fixture(autouse=True)
def listed():
    before = FEATURES.copy()
    FEATURES.append(Bands)
    yield
    FEATURES[:] = before


def test_it_trains_saves_loads_predicts_and_scans(tmp_path):
    trained(bands=4).save(tmp_path / "model")
    model = Recognizer.load(tmp_path / "model")
    assert model.describe()["feature_settings"] == {"bands": 4, "size": 32}
    assert model.features_.get_feature_names_out().tolist() == [f"band_{n}" for n in range(4)]
    videos = [sliding_block("low", 5), sliding_block("high", 5), sliding_block("high", 0)]
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert each.predict(videos).tolist() == ["low", "high", "unknown"]
    with scan(tmp_path / "model", sliding_block("low", 3, count=75)) as events:
        assert [event.nearest for event in events] == ["low"]
    with pytest.raises(InputError, match="no setting 'qp'; it has bands, size"):
        trained(qp=1)


def test_the_command_extracts_it(run, tmp_path):
    write_video(tmp_path / "high.mp4", sliding_block("high", 2), fps=25)
    run("extract", tmp_path / "high.mp4", "--features", "bands", "-o", tmp_path / "out")
    [written] = (tmp_path / "out").iterdir()
    with np.load(written) as arrays:
        assert arrays["changes"].shape == (29, 64)
        np.testing.assert_allclose(arrays["features"], [1, 0], atol=0.01)


def test_a_saved_model_keeps_its_version_and_training_takes_the_latest(tmp_path):
    trained().save(tmp_path / "1")
    FEATURES.append(SwappedBands)
    trained().save(tmp_path / "2")
    video = sliding_block("high", 5)
    for version, row in ((1, [1, 0]), (2, [0, 1])):
        model = Recognizer.load(tmp_path / str(version))
        assert model.describe()["feature_version"] == version
        np.testing.assert_allclose(model.features_.transform([video]), [row], atol=0.01)
        assert model.predict([video]).tolist() == ["high"]


def test_a_transformer_has_its_kinds_parameters_in_its_signature():
    resources = ["jobs", "cache", "cluster"]
    names = list(inspect.signature(GrowthTemplates).parameters)
    assert names == ["size", "fps", "threshold", "alpha", *resources]
    assert (
        repr(clone(FusionFeatures(size=64, encoder="x"))) == "FusionFeatures(encoder='x', size=64)"
    )
    with pytest.raises(TypeError, match="sise"):
        GrowthTemplates(sise=64)
