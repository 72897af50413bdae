"""Models that follow subjects: what they name, and when they keep the whole picture."""

import copy
import json

import numpy as np
import pytest

from kinetrace import ArrayClip, InputError, Recognizer, read_frames
from kinetrace.extraction import Record, batch
from kinetrace.measures import following
from kinetrace.recognizer import Model
from kinetrace.synthetic import render_clip
from kinetrace.video import resize, write_video
from support.scenes import texture

ACTIONS = ("jumping_jacks", "squat", "walk")


def clip(action, figure):
    return render_clip(action, figure, size=(120, 160), frames=36)[..., 1].copy()


def wide(*placed, size=(360, 640)):
    """Clips, each with its top, left and height, before a plain wall."""
    frames = np.full((min(len(frames) for frames, *_ in placed), *size), 120, np.uint8)
    for source, top, left, height in placed:
        width = height * source.shape[2] // source.shape[1]
        for frame, picture in zip(frames, source, strict=False):
            frame[top : top + height, left : left + width] = resize(picture, (height, width))
    return frames


def pan(seed, way):
    view = (128 + 40 * texture((200, 200), np.random.default_rng(seed), grain=6)).clip(0, 255)
    frames = np.stack([view[:120, 3 * t : 3 * t + 120] for t in range(20)]).astype(np.uint8)
    return frames if way == "across" else np.ascontiguousarray(frames.swapaxes(1, 2))


def recognizer(**parameters):
    return Recognizer(settings={"size": 120}, jobs=1, cache=False, **parameters)


@pytest.fixture(scope="module")
def training():
    labels, groups = zip(*((a, figure) for figure in range(6) for a in ACTIONS), strict=True)
    return recognizer().extract(list(map(clip, labels, groups))), labels, groups


@pytest.fixture(scope="module")
def model(training):
    return recognizer().fit(*training)


def test_a_small_subject_is_named_anywhere(model):
    assert model.describe()["follows"]
    places = (0, 0, 120), (230, 400, 130), (90, 200, 250)
    videos = [wide((clip(a, 20), *place)) for a, place in zip(ACTIONS, places, strict=True)]
    assert [answer.label for answer in model.recognize(videos)] == list(ACTIONS)


def test_a_box_names_the_subject_and_otherwise_it_is_who_moves_most(model):
    frames = wide((clip("squat", 20), 100, 20, 120), (clip("jumping_jacks", 21), 40, 260, 280))
    box = (20, 100, 160, 120)
    videos = [frames, ArrayClip(frames, 25, box=box), ArrayClip(frames, 25, box=box, box_time=0.7)]
    assert model.predict(videos).tolist() == ["jumping_jacks", "squat", "squat"]


@pytest.fixture
def never_sure(monkeypatch):
    monkeypatch.setattr("kinetrace.recognizer.model._SURE_SCORE", 2)


def test_a_clip_is_tracked_only_if_the_whole_picture_leaves_a_doubt(model, monkeypatch):
    near = clip("squat", 2)
    videos = [near, wide((near, 100, 300, 120)), ArrayClip(near, 25, box=(40, 0, 80, 120))]
    records, tracked, track = model.extract(videos), [], following._tracked
    monkeypatch.setattr(following, "_tracked", lambda views: tracked.append(1) or track(views))
    scores = model.predict_proba(videos)
    assert len(tracked) == 2
    np.testing.assert_allclose(scores, model.predict_proba(records), atol=1e-6)
    whole = model.model_.whole.score(records).probabilities
    assert np.isclose(scores, whole, atol=1e-6).all(axis=1).tolist() == [True, False, False]


def test_training_does_not_enlarge_small_clips():
    def size_for(*heights, **settings):
        videos = [np.zeros((4, height, 260), np.uint8) for height in heights]
        model = Recognizer(settings=settings, whole=True, jobs=1, cache=False)
        model.fit(model.extract(videos), [0, 1])
        return model.describe()["feature_settings"]["size"]

    assert [size_for(150, 180), size_for(40, 40), size_for(150, 256)] == [180, 144, 240]
    assert size_for(150, 180, size=240) == 240


@pytest.mark.usefixtures("never_sure")
def test_the_whole_picture_has_a_say_only_for_a_familiar_subject_who_is_alone(model):
    near, trained = clip("squat", 2), model.model_
    small = wide((near, 100, 300, 120))
    boxed = ArrayClip(near, 25, box=(40, 0, 80, 120))
    records = model.extract([near, small, boxed])
    own = trained.classifier.score(trained.features.inputs(records, 1)).probabilities
    whole = trained.whole.score(records).probabilities
    np.testing.assert_allclose(model.predict_proba(records), [(own[0] + whole[0]) / 2, *own[1:]])
    assert not np.allclose(own[0], whole[0])


def test_a_box_in_which_nothing_moves_is_still(model):
    frames = wide((clip("walk", 20), 100, 20, 120))
    [answer] = model.recognize([ArrayClip(frames, 25, box=(450, 100, 60, 120))])
    assert answer.cause == "still"


@pytest.mark.usefixtures("never_sure")
def test_a_following_model_holds_the_model_of_the_whole_picture(model, training):
    whole, videos = recognizer(whole=True).fit(*training), [clip("walk", 20), pan(0, "across")]
    assert not whole.model_.follows
    expected, scores = whole.predict_proba(videos), model.predict_proba(videos)
    as_whole = copy.copy(model).set_params(whole=True).predict_proba(videos)
    np.testing.assert_allclose(as_whole, expected, atol=1e-6)
    assert not np.allclose(scores[0], expected[0], atol=1e-5)
    np.testing.assert_allclose(scores[1], expected[1], atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(whole.extract(videos)), expected, atol=1e-6)
    with pytest.raises(InputError, match="judges the whole picture"):
        whole.model_.subject_meter()


def test_saving_keeps_both_classifiers(model, training, tmp_path):
    model.save(tmp_path / "model.ktm")
    loaded, records = Model.load(tmp_path / "model.ktm"), training[0][:3]
    assert (loaded.follows, loaded.whole.follows) == (True, False)
    for after, before in ((loaded, model.model_), (loaded.whole, model.model_.whole)):
        np.testing.assert_array_equal(after.score(records)[0], before.score(records)[0])


def test_a_moving_camera_is_not_followed_and_only_a_sample_is_tracked():
    labels = ["across", "down"] * 50
    model = Recognizer(settings={"size": 32}, jobs=1, cache=False)
    records = model.extract([pan(seed, way) for seed, way in enumerate(labels)])
    assert 0 < sum("fixed" in record.arrays for record in records) < len(records) / 2
    assert not model.fit(records, labels).model_.follows
    assert model.predict([pan(200, "down")]).tolist() == ["down"]


def test_classes_that_differ_only_by_place_keep_the_whole_picture():
    labels, groups = ["near", "far"] * 8, np.arange(16) // 2
    places = {"near": (120, 80, 120), "far": (0, 80, 120)}
    sources = [clip("jumping_jacks", figure) for figure in range(8)]
    videos = [
        wide((sources[g], *places[label]), size=(240, 320))
        for label, g in zip(labels, groups, strict=True)
    ]
    assert not recognizer().fit(videos, labels, groups).model_.follows


def test_a_clip_too_large_to_hold_is_read_again_with_the_same_result(model, monkeypatch):
    [held] = model.extract([clip("walk", 20)])
    monkeypatch.setattr(following, "_MOST_HELD_PIXELS", 100_000)
    [again] = model.extract([clip("walk", 20)])
    assert isinstance(held, Record)
    np.testing.assert_equal(again.arrays, held.arrays)


def test_the_commands_take_whole(model, run, tmp_path):
    model.save(path := tmp_path / "model.ktm")
    write_video(video := tmp_path / "small.mp4", wide((clip("walk", 20), 200, 400, 120)), fps=25)
    lines = [run("predict", path, video, "--json", *flag).stdout for flag in ([], ["--whole"])]
    following, whole = map(json.loads, lines)
    assert following["label"] == "walk"
    assert whole["score"] < following["score"]
    assert "follows           yes" in run("info", path).stdout


def test_one_clip_a_class_names_small_unseen_people(data):
    taught, unseen = (sorted(data.glob(f"weizmann/*/{name}_*")) for name in ("daria", "eli"))
    model = Recognizer(jobs=1, cache=False).fit(taught, [path.parent.name for path in taught])
    videos = [wide((read_frames(path), 150, 300, 120)) for path in unseen]
    assert np.mean(model.predict(videos) == [path.parent.name for path in unseen]) >= 0.8


def test_an_action_that_was_not_taught_is_unknown(data):
    taught = sorted([*data.glob("weizmann/jack/*"), *data.glob("weizmann/side/*")])
    model = Recognizer(jobs=1, cache=False).fit(taught, [path.parent.name for path in taught])
    answers = model.recognize(sorted(data.glob("weizmann/bend/*")))
    assert model.model_.follows
    assert sum(answer.cause == "unfamiliar" for answer in answers) >= 7


def test_records_on_disk_are_judged_as_those_in_memory(model, monkeypatch, tmp_path):
    write_video(video := tmp_path / "walk.mp4", clip("walk", 20), fps=25)
    expected = model.predict_proba([video])
    monkeypatch.setattr(batch, "MAX_HELD_BYTES", 0)
    [record] = model.extract([video])
    assert record.entries
    np.testing.assert_array_equal(model.predict_proba([record]), expected)
