import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge

from kinetrace import ModelError
from kinetrace.classifiers import CLASSIFIERS, LinearClassifier, SelectingForest, ridge
from kinetrace.classifiers.base import Setup, TrainingSet
from kinetrace.classifiers.forest import Trees, out_of_bag_importances, select_features


def blobs(clips=150, features=12, seed=0, gap=2.5):
    """Three classes, told apart by features 2 and 5 alone."""
    rng = np.random.default_rng(seed)
    labels = np.arange(clips) % 3
    values = rng.normal(size=(clips, features)).astype(np.float32)
    values[:, 2] += gap * (labels == 1)
    values[:, 5] += gap * (labels == 2)
    return TrainingSet(values, labels, np.arange(clips) // 6)


def test_walking_the_arrays_equals_scikit_learn():
    train, test = blobs(), blobs(seed=1)
    columns = np.array([1, 2, 5, 9])
    forest = RandomForestClassifier(20, min_samples_leaf=3, random_state=0)
    forest.fit(train.features[:, columns], train.labels)
    np.testing.assert_allclose(
        Trees.from_sklearn(forest.estimators_, columns).mean_shares(test.features),
        forest.predict_proba(test.features[:, columns]),
        atol=1e-6,
    )


def test_importances_match_shuffling_whole_columns():
    data = blobs()
    forest = RandomForestClassifier(60, random_state=0).fit(data.features, data.labels)
    rng = np.random.default_rng(1)
    expected = np.zeros(12)
    for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.setdiff1d(np.arange(150), bag)
        values, labels = data.features[unseen], data.labels[unseen]
        for column in range(12):
            shuffled = values.copy()
            shuffled[:, column] = rng.permutation(values[:, column])
            expected[column] += (tree.score(values, labels) - tree.score(shuffled, labels)) / 60
    np.testing.assert_allclose(out_of_bag_importances(forest, data, 0), expected, atol=0.025)


def test_selection_keeps_ninety_percent_of_the_importance():
    assert select_features(np.array([0.05, 0.5, -0.2, 0.3, 0.15])).tolist() == [1, 3, 4]
    assert select_features(np.array([0.0, -0.1])).tolist() == [0, 1]


def test_the_forest_has_180_trees_on_the_useful_features():
    trees = SelectingForest.train(blobs(), Setup()).trees
    assert len(trees.roots) == 180
    assert set(trees.feature) == {-1, 2, 5}


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("children", (0, 0), 0),
        ("children", (0, 1), 10**6),
        ("feature", 0, 12),
        ("feature", 0, -3),
        ("roots", 1, -1),
        ("threshold", 0, np.nan),
        ("shares", (-1, 0), 7),
    ],
)
def test_unsound_trees_are_refused(name, at, value):
    data = blobs()
    forest = RandomForestClassifier(3, random_state=0).fit(data.features, data.labels)
    arrays = vars(Trees.from_sklearn(forest.estimators_, np.arange(12)))
    Trees.from_arrays(arrays, features=12, classes=3)
    arrays[name][at] = value
    with pytest.raises(ModelError, match="damaged"):
        Trees.from_arrays(arrays, features=12, classes=3)


@pytest.mark.parametrize(("exact_limit", "gram_limit"), [(1000, 1000), (10, 1000), (10, 10)])
def test_each_ridge_solver_equals_scikit_learn(monkeypatch, exact_limit, gram_limit):
    monkeypatch.setattr(ridge, "EXACT_LIMIT", exact_limit)
    monkeypatch.setattr(ridge, "GRAM_LIMIT", gram_limit)
    data = blobs(features=200)
    features = (data.features - data.features.mean(axis=0)) / 14
    targets = np.eye(3)[data.labels]
    assert len(features) < 200
    part, (weights, intercepts) = ridge.solve(features, targets, 0.3, [40, len(features)])
    [alone] = ridge.solve(features[:40], targets[:40], 0.3, [40])
    np.testing.assert_allclose(part[0], alone[0], atol=1e-4)
    expected = Ridge(0.3).fit(features, targets)
    np.testing.assert_allclose(weights, expected.coef_.T, atol=5e-3)
    np.testing.assert_allclose(intercepts, expected.intercept_, atol=1e-4)


def test_held_out_scores_equal_fitting_without_each_group():
    data = blobs(clips=36)
    features, targets = data.features.astype(float), np.eye(3)[data.labels]
    scores = ridge.held_out_scores(features @ features.T, targets, data.groups, 0.5)
    padded = np.c_[features, np.ones(36)]
    for group in range(6):
        out = data.groups == group
        model = Ridge(0.5, fit_intercept=False).fit(padded[~out], targets[~out])
        np.testing.assert_allclose(scores[out], model.predict(padded[out]), atol=1e-8)


@pytest.mark.parametrize("kind", [LinearClassifier, SelectingForest])
def test_scores_are_as_often_right_as_they_say(kind):
    model = kind.train(blobs(600, gap=1.5), Setup())
    test = blobs(3000, seed=1, gap=1.5)
    scores = model.score(test.features).probabilities
    right = scores.argmax(axis=1) == test.labels
    assert right.mean() > 0.6
    assert scores.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.04)


def recalls(model, centres, rng):
    """Each class's, on new clips, of which any that is unfamiliar counts as missed."""
    labels = np.arange(400 * len(centres)) % len(centres)
    new = (centres[labels] + rng.normal(size=centres[labels].shape)).astype(np.float32)
    named = (model.score(new).probabilities.argmax(axis=1) == labels) & (
        model.score(new).familiarity >= 0
    )
    return np.bincount(labels, named) / 400


@pytest.mark.parametrize(
    ("kind", "width", "counts"),
    [
        ("linear", 4, (150, 15)),
        ("linear", 200, (150, 15)),
        ("linear", 200, (15, 150, 150)),
        ("linear", 20, (3000, 15)),
        ("forest", 4, (150, 15)),
    ],
)
def test_a_rare_class_is_found_about_as_often_as_a_common_one(kind, width, counts):
    rng = np.random.default_rng(0)
    # So near each other that the best accuracy comes from seldom naming the rare class.
    centres = np.eye(len(counts), width) * (2 if width > 100 else 1.3)
    labels = np.repeat(range(len(counts)), counts)
    found = []
    for _ in range(3):
        values = (centres[labels] + rng.normal(size=(len(labels), width))).astype(np.float32)
        data = TrainingSet(values, labels, rng.integers(30, size=len(labels)))
        found.append(recalls(CLASSIFIERS[kind].train(data, Setup()), centres, rng))
    assert np.mean(found, axis=0).min() > 0.55


def test_a_class_of_one_group_neither_vanishes_nor_takes_over():
    rng = np.random.default_rng(0)
    centres, labels = np.eye(2, 100) * 4, np.repeat([0, 1], [80, 3])
    values = (centres[labels] + rng.normal(size=(83, 100))).astype(np.float32)
    data = TrainingSet(values, labels, np.arange(83) // 4)
    assert recalls(LinearClassifier.train(data, Setup()), centres, rng).min() > 0.75


def test_a_forest_keeps_the_feature_that_finds_a_rare_class():
    data = blobs(600, gap=3)
    rows = np.flatnonzero((data.labels < 2) | (np.arange(600) < 24))
    data = TrainingSet(data.features[rows], data.labels[rows], data.groups[rows])
    model = SelectingForest.train(data, Setup())
    assert {2, 5} <= set(model.trees.feature)

    arrays = model.to_arrays()
    loaded = SelectingForest.restore(arrays, {}, Setup(shape=(12,), classes=3))
    np.testing.assert_array_equal(*(m.score(data.features).probabilities for m in (model, loaded)))
    with pytest.raises(ModelError, match="damaged"):
        SelectingForest.restore(
            arrays | {"class_weights": np.zeros(3)}, {}, Setup(shape=(12,), classes=3)
        )


@pytest.mark.parametrize("kind", [LinearClassifier, SelectingForest])
@pytest.mark.parametrize("labels", [[0, 1, 0, 1], [0] * 36 + [1] * 4])
def test_identical_clips_give_even_scores(kind, labels):
    data = TrainingSet(np.zeros((len(labels), 5), "f4"), np.array(labels), np.zeros_like(labels))
    scores = kind.train(data, Setup()).score(data.features).probabilities
    np.testing.assert_allclose(scores, 0.5, atol=0.1)
