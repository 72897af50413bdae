"""Subjects, and the views that a meter takes of one."""

import cv2
import numpy as np
import pytest

from kinetrace import Box, InputError
from kinetrace.features.following import SubjectMotion
from kinetrace.tracking import Sighting, Subject, SubjectFinder, TrackedFrame
from kinetrace.video.views import View
from support.scenes import texture

WALL = (120 + 25 * texture((300, 400), np.random.default_rng(0), grain=5)).clip(0, 255)
FIGURE = (128 + 90 * texture((90, 30), np.random.default_rng(1), grain=3)).clip(0, 255)


def subject(box, track=1):
    return Subject(track, Box(*box), 0.01, True, (track,))


def scene(step, others=()):
    """A figure that walks right, and its subject. `others` are the corners of more figures."""
    frame, boxes = WALL.copy(), [(120 + 2 * step, 100), *others]
    for x, y in boxes:
        frame[y : y + 90, x : x + 30] = FIGURE
    return frame, [subject((*corner, 30, 90), n) for n, corner in enumerate(boxes, 1)]


def meter_of(scenes, first=0):
    meter = SubjectMotion().subject_meter()
    for step, (frame, subjects) in enumerate(scenes, first):
        meter.look(View(frame.astype(np.uint8), step / 25, ()), subjects[0], subjects)
    return meter


def film(scenes):
    (meter := meter_of(scenes)).window()
    return np.array([pixels for _, pixels in meter.seen], float)


def test_a_window_depends_on_no_frame_outside_it():
    meter = meter_of(map(scene, range(60)))
    alone = meter_of(map(scene, range(20, 50)), first=20).window()
    np.testing.assert_equal(meter.window(20 / 25, 50 / 25), alone)
    meter.forget(20 / 25)
    np.testing.assert_equal(meter.window(end=50 / 25), alone)
    meter.forget(60)
    assert meter.held_bytes == 0
    with pytest.raises(InputError, match="needs a frame"):
        meter.window()


def test_a_view_has_one_scale_whatever_the_subjects_size():
    def enlarged(step):
        frame, [own] = scene(step)
        return cv2.resize(frame, None, fx=3, fy=3), [subject(np.multiply(own.box, 3).tolist())]

    small, large = film(map(scene, range(30))), film(map(enlarged, range(30)))
    np.testing.assert_allclose(large.shape, small.shape, atol=8)


def test_someone_at_another_depth_is_left_out():
    alone = meter_of(map(scene, range(30))).window()
    passed = meter_of(scene(step, [(200 - 2 * step, 200)]) for step in range(30)).window()
    unseen = [
        (frame, own[:1]) for frame, own in (scene(s, [(200 - 2 * s, 200)]) for s in range(30))
    ]
    windows = alone, passed, meter_of(unseen).window()
    leftward = [(window["wide/vectors"][..., ::2] < -16).sum() for window in windows]
    assert max(leftward[:2]) < leftward[2] / 10


@pytest.mark.parametrize(("sway", "gain"), [(1.5, 1), (0, 1.3)], ids=["sway", "light"])
def test_a_view_is_steady_when_the_camera_is_not(sway, gain):
    def disturbed(step):
        frame, subjects = scene(step)
        shift = np.array([[1, 0, sway * np.sin(step / 4)], [0, 1, sway * np.cos(step / 5)]])
        frame = cv2.warpAffine(frame, shift, frame.shape[::-1], flags=cv2.INTER_CUBIC)
        return (frame * (gain if step > 15 else 1)).clip(0, 255), subjects

    wall = film(map(disturbed, range(30)))[:, :8]
    assert wall.std(axis=0).mean() < 0.15 * wall[0].std()


@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((1, 1), (0, 0, 1, 1)),
        ((2, 900), (0, 0, 900, 2)),
        ((90, 120), (500, -300, 20, 40)),
        ((90, 120), (-1e6, -1e6, 3e6, 3e6)),
        ((90, 120), (119.5, 89.5, 0, 0)),
    ],
)
@pytest.mark.parametrize("count", [1, 6])
def test_any_box_in_any_frame_gives_a_window(size, box, count):
    frames = np.random.default_rng(0).integers(256, size=(count, *size))
    arrays = meter_of((frame, [subject(box)]) for frame in frames).window()
    assert all(np.isfinite(array).all() for array in arrays.values())


def members(path, seconds=3.0):
    """The subjects' members at ten frames a second, as one stands and the other is on `path`."""
    finder, found = SubjectFinder(), []
    for time in np.arange(0, seconds, 0.1):
        boxes = Box(100, 100, 40, 100), Box(*path(time))
        sightings = [Sighting(n, box, 0.01, n == 2) for n, box in enumerate(boxes, 1)]
        view = View(np.zeros((1, 1), np.uint8), time, ())
        found.append(finder.push(TrackedFrame(view, sightings, True, False, False)))
    return found


def test_people_in_contact_are_one_subject_until_they_part():
    found = members(lambda time: (135 if 0.5 < time < 2 else 300, 105, 40, 100), seconds=3.5)
    assert [len(found[step]) for step in (0, 8, 15, 22, 32)] == [2, 2, 1, 1, 2]
    box = Box(100, 100, 75, 105)
    assert found[15] == [Subject(1, box, 0.02, True, (1, 2))]


@pytest.mark.parametrize(
    "path",
    [lambda time: (300 - 140 * time, 100, 40, 100), lambda _: (110, 110, 60, 150)],
    ids=["passing", "nearer"],
)
def test_people_who_only_overlap_stay_apart(path):
    assert all(len(subjects) == 2 for subjects in members(path))
