"""Scanning with a model."""

import signal
import tracemalloc

import numpy as np
import pytest

from kinetrace import DtypeError, InputError, Recognizer, scan
from kinetrace.features.coding import CodingMeter
from kinetrace.measures.growth import GrowthFramesMeter, GrowthMeter
from kinetrace.measures.motion import MotionMeter
from kinetrace.measures.sequences import RgbFramesMeter
from kinetrace.tracking import DELAY
from support.scenes import FPS, Scene
from support.timelines import event_f1


@pytest.fixture(scope="module")
def scene():
    return Scene(9).wait(1).act("slide", 2).wait(1.2).act("rise", 3).act("slide", 3).wait(1)


def test_actions_are_found_with_and_without_a_pause_between_them(model, scene):
    assert event_f1(list(scan(model, scene.frames())), scene.truth) == 1


def test_movement_unlike_any_class_is_unknown(model):
    frames = Scene(9).wait(1.5).act("swell", 2.4).frames()
    assert [event.label for event in scan(model, frames)] == ["unknown"]
    assert {event.label for event in scan(model, frames, nearest=True)} <= set(model.classes_)


@pytest.mark.parametrize("upset", ["light", "cut", "bump", "leaver"])
def test_the_background_recovers(examples, upset):
    model = Recognizer("growth", jobs=1, cache=False).fit(*examples)
    scene = Scene(9)
    stander = np.s_[10:110, 110:150]
    scene.room[stander] += 100
    scene.act("slide", 2.4)
    if upset == "leaver":
        scene.room[stander] -= 100
    else:
        changes = {"light": scene.room * 0.6, "cut": scene.room[::-1, ::-1]}
        scene.room = changes.get(upset, np.roll(scene.room, 6, axis=1))
    scene.act("rise", 2.4)
    assert event_f1(list(scan(model, scene.frames())), scene.truth) == 1


@pytest.mark.parametrize(
    "extractor",
    [
        MotionMeter(96, 25, 30, 0.001),
        GrowthMeter(96, 25, 30, 0.001),
        GrowthFramesMeter(96, 25, 30, 0.001, 32),
        CodingMeter(64, 25, 22, 32),
        RgbFramesMeter(25, 32),
    ],
    ids=lambda extractor: extractor.name,
)
def test_a_window_has_exactly_the_features_of_a_training_clip(extractor):
    clip, meter = Scene().act("slide", 1.2).act("rise", 1.2).frames(), extractor.fresh()
    for time, frame in extractor.frames(clip):
        meter.push(frame, time)
    for first, last in ((0, 30), (10, 40), (20, 60)):
        meter.forget(first / FPS)
        window, expected = meter.window(first / FPS, last / FPS), extractor(clip[first:last])
        assert window.keys() == set(extractor.outputs)
        for name in window.keys() - {"times", "elapsed"}:
            np.testing.assert_array_equal(window[name], expected[name], name)
        if "times" in window:
            np.testing.assert_allclose(window["times"], expected["times"] + first / FPS)


@pytest.mark.parametrize("method", ["hevc+phases", "growth:convlstm"])
def test_other_methods_scan(examples, method):
    settings = {"size": 64} | ({"side": 32, "epochs": 1} if ":" in method else {})
    model = Recognizer(method, settings=settings, jobs=1, cache=False)
    model.fit(*(column[::3] for column in examples))
    clip = Scene(9).act("rise", 1).frames()
    [event], [prediction] = scan(model, clip, window=2), model.recognize([clip])
    assert (event.label, event.score) == (prediction.label, pytest.approx(prediction.score))


def test_a_frame_is_measured_once_and_only_if_something_moves(model, scene, monkeypatch):
    pushed, real = [], MotionMeter.push
    monkeypatch.setattr(MotionMeter, "push", lambda *given: pushed.append(given[2]) or real(*given))
    events = list(scan(model, scene.frames(), whole=True))
    assert len(pushed) == round(FPS / 2 * sum(event.end - event.start for event in events))


@pytest.mark.parametrize(("whole", "tracking"), [(True, 0), (False, DELAY)])
def test_an_event_is_given_soon_after_it_ends(model, whole, tracking):
    scene = Scene(9).act("slide", 2).wait(3).act("slide", 2).act("rise", 8)
    scanning = scan(model, scene.frames(), whole=whole)
    delays = [scanning.seconds - event.end - tracking for event in scanning]
    assert len(delays) == 3
    assert delays[0] < 1
    assert delays[1] < 3.5


def test_memory_does_not_grow_while_something_keeps_moving(model):
    lap, held = Scene(9).act("slide", 4).frames(), {}

    def note(seconds):
        held[seconds // 8] = max(held.get(seconds // 8, 0), tracemalloc.get_traced_memory()[0])

    frames = np.tile(lap, (6, 1, 1))
    tracemalloc.start()
    try:
        assert len(list(scan(model, frames, progress=note))) == 1
    finally:
        tracemalloc.stop()
    assert held[2] < 1.03 * held[1]  # At first the tracker is still filling its queues.


def test_ctrl_c_gives_the_open_event_first(model, scene):
    def interrupt(seconds):
        if round(seconds * FPS) == 2 * FPS:
            signal.raise_signal(signal.SIGINT)

    scanning = scan(model, scene.frames(), progress=interrupt)
    event = next(scanning)
    assert (event.label, event.start) == ("slide", pytest.approx(1, abs=0.25))
    assert 2 <= event.end < 3
    with pytest.raises(KeyboardInterrupt):
        next(scanning)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_bad_arguments_are_refused_at_once(model):
    frames = Scene().wait(0.2).frames()
    with pytest.raises(InputError, match="not been trained"):
        scan(Recognizer(), frames)
    with pytest.raises(DtypeError, match="model must be"):
        scan(frames, frames)
    with pytest.raises(InputError, match="cannot scan"):
        scan("tests/models/v1/stream.ktm", frames)
    for name in ("window", "pause", "min_area", "min_duration"):
        with pytest.raises(InputError, match=name):
            scan(model, frames, **{name: -1})
