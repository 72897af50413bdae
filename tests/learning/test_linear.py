import numpy as np
import pytest

from kinetrace import ModelError
from kinetrace.classifiers import LinearClassifier, ridge
from kinetrace.classifiers.base import Setup, TrainingSet


def test_scores_stay_calibrated_where_tuning_sees_only_a_sample(monkeypatch):
    monkeypatch.setattr(ridge, "MAX_CLIPS", 300)
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.25, (30, 150))
    labels = np.arange(2700) % 30
    train, test = (centres[labels] + rng.normal(size=(2, 2700, 150))).astype(np.float32)
    data = TrainingSet(train, labels, np.arange(2700) // 20)
    scores = LinearClassifier.train(data, Setup()).score(test).probabilities
    assert scores.max(axis=1).mean() == pytest.approx((scores.argmax(1) == labels).mean(), abs=0.06)


def test_calibration_keeps_groups_apart_and_every_class_in_the_fit():
    labels, groups = np.arange(1500) % 3, np.arange(1500) // 30
    labels[groups < 20] = 3 + groups[groups < 20]
    for seed in range(10):
        data = TrainingSet(np.zeros((1500, 1), np.float32), labels, groups)
        order, fitted = ridge.calibration_split(data, seed)
        assert sorted(order) == list(range(1500))
        assert 1200 < fitted < 1400
        assert not set(groups[order[:fitted]]) & set(groups[order[fitted:]])
        assert set(labels[order[:fitted]]) == set(labels)


def test_a_rare_class_is_tuned_and_calibrated_on_in_a_large_set():
    labels, groups = np.repeat([0, 1, 2], [5000, 4994, 6]), np.arange(10_000) // 2
    data = TrainingSet(np.zeros((10_000, 1), np.float32), labels, groups)
    for seed in range(10):
        assert np.bincount(labels[ridge._sample(labels, seed)]).tolist() == [497, 497, 6]
        order, fitted = ridge.calibration_split(data, seed)
        assert set(labels[order[:fitted]]) == set(labels[order[fitted:]]) == {0, 1, 2}


def test_weights_that_would_overflow_are_refused():
    arrays = LinearClassifier(np.full((4, 2), 3e38, "f4"), np.zeros(2), np.ones(1)).to_arrays()
    with pytest.raises(ModelError, match="damaged"):
        LinearClassifier.restore(arrays, {}, Setup(shape=(4,), classes=2))


def test_a_rare_class_is_not_swamped():
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.45, (3, 300))

    def clips(labels):
        return (centres[labels] + rng.normal(size=(len(labels), 300))).astype(np.float32)

    labels = np.repeat([0, 1, 2], [100, 100, 4])
    model = LinearClassifier.train(TrainingSet(clips(labels), labels, np.arange(204)), Setup())
    assert (model.score(clips([2] * 200)).probabilities.argmax(axis=1) == 2).mean() > 0.9
