import cv2
import numpy as np
import pytest

import kinetrace
from kinetrace import InputError, ModelError, Recognizer, _core
from kinetrace.classifiers import LinearClassifier
from kinetrace.classifiers.base import Setup, TrainingSet
from kinetrace.datasets import Dataset, load_dataset
from kinetrace.features import MotionFeatures
from kinetrace.results import Channel
from kinetrace.storage import read_model, write_model
from kinetrace.synthetic import render_clip
from support.conversions import TOGETHER, converted

SMALL = {"size": 120}
ACTIONS = ("jumping_jacks", "punch", "squat", "walk")


@pytest.fixture(scope="module")
def clips():
    pairs = [(action, figure) for figure in range(6) for action in ACTIONS]
    videos = [render_clip(*pair, size=(120, 160), frames=30)[..., 1].copy() for pair in pairs]
    labels, groups = zip(*pairs, strict=True)
    return videos, list(labels), list(groups)


@pytest.fixture(scope="module")
def weizmann(data, tmp_path_factory):
    """The clips, and a model that extracts them through one cache for this whole file."""
    return load_dataset(data / "weizmann"), Recognizer(cache=tmp_path_factory.mktemp("weizmann"))


def test_weizmann_reaches_97_percent_on_unseen_people(weizmann):
    assert kinetrace.evaluate(*weizmann, folds="each").accuracy >= 0.97


def test_shuffled_labels_give_chance(weizmann):
    dataset, model = weizmann
    labels = np.random.default_rng(0).permutation(dataset.labels).tolist()
    result = kinetrace.evaluate(Dataset(dataset.clips, labels), model, groups="^([a-z]+)_", folds=3)
    # Chance is 0.1, with a standard deviation of 0.03.
    assert result.accuracy < 0.2
    assert np.mean([clip.score for clip in result.predictions]) < 0.25


def test_a_larger_faster_camera_gives_the_same_labels(weizmann, tmp_path):
    dataset, model = weizmann
    unseen = [clip.path for clip in dataset.clips if clip.path.name.startswith("moshe")]
    seen = [clip.path for clip in dataset.clips if clip.path not in unseen]
    model = Recognizer(cache=model.cache).fit(
        seen, [path.parent.name for path in seen], [path.stem.split("_")[0] for path in seen]
    )
    for conversion in TOGETHER.values():
        changed = [converted(path, conversion, tmp_path) for path in unseen]
        assert (model.predict(changed) == model.predict(unseen)).sum() >= 9


def shaken(video, rng):
    """As a camera that pans, turns and zooms would have seen it."""
    pan, turn, zoom = rng.uniform(-1, 1, 2), rng.uniform(-0.2, 0.2), rng.uniform(-0.003, 0.003)
    frames = []
    for t, frame in enumerate(video, -len(video) // 2):
        warp = cv2.getRotationMatrix2D((80, 60), turn * t, 1 + zoom * t)
        warp[:, 2] += pan * t + rng.normal(0, 0.3, 2)
        frames.append(cv2.warpAffine(frame, warp, (160, 120), borderMode=cv2.BORDER_REFLECT))
    return np.array(frames)


def test_actions_are_learned_from_a_moving_camera(clips):
    videos, labels, groups = clips
    rng = np.random.default_rng(0)
    videos = [shaken(video, rng) for video in videos]
    model = Recognizer(settings=SMALL).fit(videos[:16], labels[:16], groups[:16])
    assert model.score(videos[16:], labels[16:]) >= 7 / 8


def test_labels_that_differ_only_in_direction_are_learned():
    def rightwards(figure):
        video = render_clip("walk", figure, size=(120, 160), frames=30)
        return (
            video
            if kinetrace.estimate_motion(video).vectors[..., 0].sum() > 0
            else video[:, :, ::-1]
        )

    videos = [rightwards(figure)[:, :, ::step] for figure in range(6) for step in (1, -1)]
    labels = ["right", "left"] * 6
    model = Recognizer(settings=SMALL).fit(videos[:8], labels[:8], np.arange(8) // 2)
    assert model.predict(videos[8:]).tolist() == labels[8:]
    assert model.predict_proba(videos[8:]).max(axis=1).min() > 0.7


def test_two_clips_a_class_are_enough_without_the_templates(clips):
    videos, labels, groups = clips
    model = Recognizer(settings={**SMALL, "channels": ["flow", "boundaries", "trajectories"]})
    model.fit(videos[:8], labels[:8], groups[:8])
    assert model.score(videos[8:], labels[8:]) >= 7 / 8
    assert model.predict_proba(videos[8:]).max(axis=1).mean() > 0.7


def test_an_action_seen_one_way_round_is_known_the_other_way(clips):
    videos, labels, groups = clips
    model = Recognizer(settings=SMALL).fit(videos[:16], labels[:16], groups[:16])
    assert model.score([video[:, :, ::-1] for video in videos[16:]], labels[16:]) >= 7 / 8


def test_rows_do_not_depend_on_jobs_or_the_cpu_target(clips):
    features = MotionFeatures(**SMALL, cache=False, jobs=2).fit(clips[0][:4])
    expected = features.transform(clips[0][:3])
    assert expected.shape[1] == len(set(features.get_feature_names_out()))
    before = _core.cpu_target()
    try:
        for target in _core.cpu_targets():
            _core.set_cpu_target(target)
            np.testing.assert_array_equal(
                features.set_params(jobs=1).transform(clips[0][:3]), expected
            )
    finally:
        _core.set_cpu_target(before)


@pytest.mark.parametrize("shape", [(4, 1, 1), (4, 40, 50), (30, 9, 300)])
def test_still_and_tiny_clips_give_finite_scores(shape):
    videos = [np.full(shape, level, np.uint8) for level in (0, 80, 160, 240)]
    scores = Recognizer(settings={"size": 32}).fit(videos, [0, 1, 0, 1]).predict_proba(videos)
    np.testing.assert_allclose(scores, 0.5, atol=0.1)


def test_channels_can_be_chosen(clips, tmp_path):
    model = Recognizer(settings={**SMALL, "channels": ["growth", "flow"]}).fit(*clips)
    model.save(tmp_path / "model")
    weights = Recognizer.load(tmp_path / "model").describe()["channel_weights"]
    assert list(weights) == ["tight/flow", "wide/flow", "tight/growth", "wide/growth"]
    assert sum(weights.values()) == pytest.approx(1, abs=0.01)
    for channels in ([], "flow", ["colour"]):
        with pytest.raises(InputError, match="channels must be"):
            Recognizer(settings={"channels": channels}).fit(*clips)


def test_an_unsound_vocabulary_is_refused(clips, tmp_path):
    path = tmp_path / "model"
    Recognizer(settings=SMALL).fit(clips[0][:4], clips[1][:4]).save(path)
    header, arrays = read_model(path)
    for name in ("features/tight/flow/variances", "whole/features/flow/variances"):
        write_model(path, header, arrays | {name: -arrays[name]})
        with pytest.raises(ModelError, match="vocabulary"):
            Recognizer.load(path)


def test_a_channel_that_only_knows_the_group_is_weighed_down():
    rng = np.random.default_rng(0)
    groups = np.arange(240) // 6
    labels = groups % 4
    useful = np.eye(4)[labels] + rng.normal(0, 0.6, (240, 4))
    scenery = rng.normal(size=(40, 30))[groups]
    channels = [Channel("useful", slice(0, 4)), Channel("scenery", slice(4, 34))]
    data = TrainingSet(np.c_[useful, scenery].astype(np.float32), labels, groups, channels)
    assert LinearClassifier.train(data, Setup()).channel_weights[1] < 0.15


def test_one_recording_for_each_class_still_gives_confident_scores():
    labels = np.arange(40) % 2
    features = (labels[:, None] + np.random.default_rng(0).normal(0, 0.2, (40, 6))).astype("f4")
    for groups in (labels, 0 * labels):
        model = LinearClassifier.train(TrainingSet(features, labels, groups), Setup())
        assert model.score(features).probabilities[np.arange(40), labels].mean() > 0.9
