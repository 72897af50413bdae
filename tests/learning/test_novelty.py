import numpy as np
import pytest

from kinetrace import ModelError
from kinetrace.classifiers import LinearClassifier, SelectingForest, ridge
from kinetrace.classifiers.base import Setup, TrainingSet

WIDTH = 40
CENTRES = np.random.default_rng(0).normal(size=(12, WIDTH))


def clips(labels, seed, noise=0.8):
    scatter = np.random.default_rng(seed).normal(size=(len(labels), WIDTH))
    return (CENTRES[labels] + np.reshape(noise, (-1, 1)) * scatter).astype(np.float32)


def trained(labels, groups=None, kind=LinearClassifier, seed=1, noise=0.8):
    groups = np.arange(len(labels)) if groups is None else groups
    return kind.train(TrainingSet(clips(labels, seed, noise), labels, groups), Setup())


def unknown(model, labels, noise=0.8):
    return np.mean(model.score(clips(np.resize(labels, 600), 99, noise)).familiarity < 0)


@pytest.mark.parametrize("classes", [2, 3, 8])
def test_a_new_class_is_unknown_and_few_clips_of_the_known_are(classes):
    model = trained(np.arange(40 * classes) % classes)
    assert 0 < unknown(model, range(classes)) < 0.08
    assert unknown(model, range(8, 12)) > 0.9


def test_a_forest_tells_a_new_class():
    model = trained(np.arange(90) % 3, kind=SelectingForest)
    assert unknown(model, range(3)) < 0.08
    assert unknown(model, range(8, 12)) > 0.6


def test_the_bar_holds_where_tuning_sees_only_a_sample(monkeypatch):
    monkeypatch.setattr(ridge, "MAX_CLIPS", 100)
    model = trained(np.arange(1200) % 4, np.arange(1200) // 20)
    assert 0.01 < unknown(model, range(4)) < 0.08
    assert unknown(model, range(8, 12)) > 0.9


def test_six_clips_make_a_lenient_model():
    models = [trained(np.arange(6) % 2, seed=seed) for seed in range(10)]
    assert np.mean([unknown(model, [0, 1]) for model in models]) < 0.01


@pytest.mark.parametrize(
    ("noise", "groups"), [(0, range(20)), (0.01, range(20)), (0.2, range(20)), (0.6, [0] * 20)]
)
def test_clips_that_are_too_alike_do_not_make_ordinary_ones_unknown(noise, groups):
    model = trained(np.arange(20) % 2, np.array(groups), noise=noise)
    assert unknown(model, [0, 1]) < 0.05


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_rare_class_is_not_unknown_for_being_rare(count):
    model, new = trained(np.repeat([0, 1, 2], [60, 60, count])), clips([2] * 600, 99)
    recognised = new[model.score(new).probabilities.argmax(axis=1) == 2]
    assert len(recognised) > 100
    assert np.mean(model.score(recognised).familiarity < 0) < 0.1


def test_a_varied_class_is_held_to_its_own_standard():
    labels = np.arange(160) % 4
    model = trained(labels, noise=np.where(labels == 0, 1.1, 0.7))
    assert unknown(model, [0], noise=1.1) < 0.15


def test_a_model_of_too_few_clips_cannot_tell():
    assert np.isposinf(trained(np.arange(4) % 2).score(clips([0, 9], 2)).familiarity).all()


@pytest.mark.parametrize("name", ["origin", "scale", "centres", "slopes", "bars", "judged"])
def test_damaged_arrays_are_refused(name):
    arrays, name = trained(np.arange(12) % 2).to_arrays(), f"novelty/{name}"
    sound = arrays.pop(name)
    changes = [{}, {name: sound[:-1]}, {name: sound.astype(np.int8)}]
    if sound.dtype.kind == "f":
        changes.append({name: np.full_like(sound, np.nan)})
    if sound.itemsize >= 4:
        changes.append({name: np.full_like(sound, 1e30)})
    for change in changes:
        with pytest.raises(ModelError, match="damaged"):
            LinearClassifier.restore(arrays | change, {}, Setup(shape=(WIDTH,), classes=2))
