"""A camera's exposure may change during an action."""

import numpy as np
import pytest

import kinetrace
from kinetrace import Recognizer, scan
from kinetrace.measures.growth import GrowthMeter
from support.measures import pushed
from support.scenes import FPS, Scene, texture

# Each gives the gain and the offset at some times, in seconds.
SWINGS = {
    "slow": lambda t: (1 + 0.2 * np.sin(np.pi * t), 0),
    "flicker": lambda t: (1 + 0.2 * np.sin(22 * t), 0),
    "step": lambda t: (np.where(t > t.mean(), 1.2, 1), 0),
    "offset": lambda t: (1, 40 * np.sin(np.pi * t)),
}


def swung(frames, swing):
    gain, offset = SWINGS[swing](np.arange(len(frames)).reshape(-1, 1, 1) / FPS)
    return (frames * gain + offset).round().clip(0, 255).astype(np.uint8)


def layers(frames):
    return pushed(GrowthMeter(None, None, 30, 0.001), frames).layers()


def bright_room(seed):
    """A dark box before a wall that a higher exposure clips."""
    scene = Scene(seed, side=18 + seed % 6)
    scene.room += 115
    scene._box -= 120
    return scene


@pytest.mark.parametrize("swing", SWINGS)
def test_the_foreground_is_that_of_steady_light(swing):
    frames = bright_room(0).act("slide", 2).frames()
    expected = kinetrace.foreground(frames)
    assert (kinetrace.foreground(swung(frames, swing)) != expected).sum() > expected.sum()
    assert (layers(swung(frames, swing)).masks != expected).sum() < expected.sum() / 10


def test_what_is_no_change_of_exposure_is_left_as_it_is():
    rng = np.random.default_rng(0)
    steady = Scene().act("swell", 1).frames()
    view = (128 + 30 * texture((120, 400), rng, grain=6)).clip(0, 255).astype(np.uint8)
    panning = np.stack([view[:, x : x + 160] for x in range(0, 240, 8)])
    covered = steady.copy()
    covered[3, :, :120] = 220
    for frames in (steady, panning, covered, steady[:, :3], steady[:, :, :1], 0 * steady):
        seen = layers(frames)
        np.testing.assert_array_equal(seen.frames, frames)
        np.testing.assert_array_equal(seen.background, kinetrace.median_background(frames))


@pytest.fixture(scope="module", params=["motion", "growth"])
def trained(request):
    labels = ["slide", "rise"] * 6
    clips = [bright_room(seed // 2).act(label, 1.2).frames() for seed, label in enumerate(labels)]
    return Recognizer(request.param, jobs=1, cache=False).fit(clips, labels)


@pytest.mark.parametrize("action", ["slide", "rise"])
def test_an_action_is_named_through_a_swing(trained, action):
    clip = bright_room(9).act(action, 1.2).frames()
    answers = trained.recognize([swung(clip, swing) for swing in SWINGS])
    assert [answer.label for answer in answers] == [action] * len(SWINGS)
    footage = bright_room(9).wait(1).act(action, 3).wait(1).frames()
    for swing in ("slow", "flicker"):
        assert [event.label for event in scan(trained, swung(footage, swing))] == [action]


@pytest.mark.parametrize("method", ["motion", "growth"])
def test_unseen_people_are_named_through_a_swing(data, method):
    paths = sorted(data.glob("weizmann/*/*.avi"))
    unseen = [path for path in paths if path.name.startswith("moshe")]
    seen = [path for path in paths if path.name.startswith(("daria", "denis", "eli", "ido", "ira"))]
    model = Recognizer(method, jobs=1, cache=False).fit(seen, [path.parent.name for path in seen])

    def right(clips):
        answers = zip(model.recognize(clips), unseen, strict=True)
        return sum(answer.label == path.parent.name for answer, path in answers)

    clips = [kinetrace.read_frames(path) for path in unseen]
    assert right([swung(clip, "slow") for clip in clips]) >= max(right(clips) - 1, 8)
