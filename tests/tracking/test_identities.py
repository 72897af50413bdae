"""Who is where, in scenes whose every movement is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kinetrace
from kinetrace import InputError
from kinetrace.tracking import DELAY, MOST_SUBJECTS, Tracker
from kinetrace.video import resize
from kinetrace.video.views import View
from support import outdoors
from support.mot import overlaps, rows_of_tracks, score_tracks
from support.outdoors import FPS, dressed, figure, shoot, street
from support.scenes import Scene, texture

SIZE, HEIGHT = (144, 256), 50
WALL = 150 + 4 * texture(SIZE, np.random.default_rng(0))


def film(seconds, *people, still=WALL, pillar=None):
    """Each person gives a mask and a grey level for a time. The last is in front."""
    rng, frames = np.random.default_rng(0), []
    for time in np.arange(round(seconds * FPS)) / FPS:
        picture = still
        for person in people:
            picture = dressed(picture, *person(time))
        if pillar:
            picture = picture.copy()
            picture[:, pillar] = 100
        frames.append(shoot(picture, rng))
    return np.stack(frames)


def walking(times, places, feet=130, level=45):
    def at(time):
        x = np.interp(time, times, places)
        moves = x != np.interp(time - 0.05, times, places)
        return figure(SIZE, x, feet, HEIGHT, moves * np.sin(6 * time)), level

    return at


def waving(x, height=HEIGHT, since=0):
    """Someone who is always there, and of whom only an arm moves."""
    v, u = (
        np.mgrid[: SIZE[0], : SIZE[1]] - np.reshape([130 - 0.8 * height, x], (2, 1, 1))
    ) / height
    body = figure(SIZE, x, 130, height)

    def at(time):
        angle = 0.6 + 0.5 * np.sin(5 * max(time - since, 0))
        along = u * np.cos(angle) - v * np.sin(angle)
        across = u * np.sin(angle) + v * np.cos(angle)
        return body | ((along > 0) & (along < 0.45) & (abs(across) < 0.04)), 45

    return at


def box_of(mask):
    y, x = np.nonzero(mask)
    return x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1


def tracks_of(frames, fps=FPS, **options):
    return sorted(kinetrace.track(frames, fps=fps, **options), key=lambda each: each.id)


def assert_follows(track, person, *times, least=0.5):
    for time in times:
        [row] = np.flatnonzero(np.isclose(track.times, time))
        assert overlaps([box_of(person(time)[0])], track.boxes[row : row + 1]) >= least, time


@settings(max_examples=6)
@given(st.floats(3, 6), st.booleans(), st.integers(70, 140), st.sampled_from([30, 70, 230]))
def test_a_walker_is_one_track_with_a_close_box(seconds, leftwards, feet, level):
    person = walking([0.5, 0.5 + seconds], [-20, 276][:: -1 if leftwards else 1], feet, level)
    [track] = tracks_of(film(seconds + 1, person))
    assert (track.id, track.arrived) == (1, True)
    assert track.times[0] < 1.2
    assert track.times[-1] > seconds - 0.2
    np.testing.assert_array_equal(np.diff(track.frames), 1)
    assert_follows(track, person, 1.5, 2, 2.5)


@pytest.mark.parametrize("size", [(288, 512), (360, 640), (720, 1280)])
def test_boxes_are_in_the_sources_pixels(size):
    person = walking([0, 2], [-20, 150])
    [track] = tracks_of(np.stack([resize(frame, size) for frame in film(2, person)]))
    box = np.multiply(box_of(person(1.2)[0]), size[0] / SIZE[0])
    assert overlaps([box], track.boxes[track.frames == 12]) > 0.6


def test_two_who_cross_keep_their_ids():
    first, second = walking([0, 6], [-20, 276], 125, 80), walking([0.5, 6.5], [276, -20], 130, 30)
    one, two = tracks_of(film(6, first, second))
    assert_follows(one, first, 2, 3.2, 5)
    assert_follows(two, second, 2, 3.2, 5)


@pytest.mark.parametrize("places", [[-20, 135, 276], [-20, 135, -20]], ids=["on", "back"])
def test_someone_who_is_hidden_keeps_their_id(places):
    person = walking([0, 3, 6], places)
    [track] = tracks_of(film(6, person, pillar=np.s_[110:160]))
    assert_follows(track, person, 1.5, 4.8)


def test_someone_who_stands_still_stays_a_track():
    person = walking([0, 2, 3, 5], [-20, 120, 120, 276])
    frames = film(5, person, still=street())
    [track] = tracks_of(frames[np.r_[:22, np.resize(np.arange(22, 30), 120 * FPS), 30:50]])
    assert track.times[-1] > 123
    assert overlaps([box_of(person(2.5)[0])], track.boxes[track.frames == 1100]) > 0.5


@pytest.mark.parametrize("seconds", [1, 4])
def test_people_who_never_travel_are_residents_from_the_first_frame(seconds):
    people = [waving(40, 40), waving(110, 70), waving(200, 55)]
    tracks = sorted(tracks_of(film(seconds, *people)), key=lambda each: each.boxes[0, 0])
    assert [(each.frames[0], len(each.frames), each.arrived) for each in tracks] == [
        (0, seconds * FPS, False)
    ] * 3
    for track, person in zip(tracks, people, strict=True):
        assert_follows(track, person, 0.5, least=0.6)


def test_two_who_wave_side_by_side_stay_apart():
    tracks = tracks_of(film(8, waving(80), waving(150)))
    assert [(len(each.frames), each.boxes[:, 2].max() < 50) for each in tracks] == [(80, True)] * 2


def test_someone_who_stands_is_not_carried_off_by_a_passer_by():
    stays, passes = walking([0, 2], [-20, 120], 125, 60), walking([3, 8], [276, -20], 130)
    one, two = tracks_of(film(8, stays, passes))
    assert_follows(one, stays, 3, 5.6, 7.5)
    assert_follows(two, passes, 4.5, 7)


def test_someone_who_exercises_for_two_minutes_stays_a_track():
    frames = film(2.5, waving(120))
    [track] = tracks_of(frames[np.resize(np.arange(len(frames)), 120 * FPS)])
    assert len(track.frames) == 120 * FPS


def test_what_was_still_and_then_moves_has_arrived():
    assert [each.arrived for each in tracks_of(film(5, waving(120, 70, since=3)))] == [True]
    assert [each.arrived for each in tracks_of(Scene().act("slide", 3).frames(), 25)] == [True]


def test_a_screen_that_is_switched_on_has_not_arrived():
    frames = outdoors.film(outdoors.screen, 7)
    frames[:30, 10:46, 108:165] = 10
    assert not any(each.arrived for each in tracks_of(frames))


def test_repeated_pictures_give_the_same_track():
    person = walking([0.5, 4.5], [-20, 276])
    [track] = tracks_of(np.repeat(film(5, person)[::2], 5, axis=0), 25)
    assert_follows(track, lambda time: person(time - 0.12), 2.12, 3.12)


def test_an_ignored_region_hides_whoever_is_in_it():
    frames = film(3, walking([0, 3], [-20, 200], 60), walking([0, 3], [276, 50], 140))
    [track] = tracks_of(frames, ignore=["0,0,100%,50%"])
    assert track.boxes[:, 1].min() > 70
    assert len(tracks_of(kinetrace.ArrayClip(frames, FPS, ignore=["0,0,100%,50%"]))) == 1
    with pytest.raises(InputError, match="outside the picture"):
        tracks_of(frames, ignore=["300,0,10,10"])


def test_a_moving_camera_is_said_once():
    view = street((144, 500))
    frames = np.stack([view[:, 6 * t : 6 * t + 256] for t in range(40)]).astype(np.uint8)
    with pytest.warns(UserWarning, match="the camera moves") as caught:
        assert tracks_of(frames) == []
    assert len(caught) == 1


def test_frames_come_back_in_order_after_the_delay():
    tracker, given = Tracker(), []
    views = [View(f, n / FPS, ()) for n, f in enumerate(film(3, walking([0, 3], [-20, 200])))]
    for view in views:
        given += (settled := tracker.push(view))
        assert [round(view.time - each.view.time, 6) for each in settled] in ([], [DELAY])
    given += tracker.flush()
    assert [each.view for each in given] == views
    [sighting] = given[15].sightings
    assert sighting.arrived
    assert sighting.amount > 0

    again = [frame for view in views for frame in tracker.push(view)]
    assert again[15].sightings[0].track == sighting.track + 1
    with pytest.raises(InputError, match="size changed"):
        tracker.push(View(np.zeros((8, 8), np.uint8), 9, ()))


def test_past_the_limit_it_says_so_and_goes_on():
    boxes = [(20 * (n % 12), 12 * (n // 12), 8, 10) for n in range(MOST_SUBJECTS + 10)]
    notes = []
    tracks = tracks_of(film(1), boxes=[boxes] * 10, notify=notes.append)
    assert len(tracks) == MOST_SUBJECTS
    assert len(notes) == 1
    assert f"over {MOST_SUBJECTS} subjects" in notes[0]


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 30), st.sampled_from([0.5, 7, 1000]))
def test_any_video_gives_sound_tracks(height, width, count, fps):
    frames = np.random.default_rng(count).integers(0, 256, (count, height, width), np.uint8)
    frames[:, : height // 2] = frames[0, : height // 2]
    tracks = tracks_of(frames, fps, notify=len)
    assert [each.id for each in tracks] == list(range(1, len(tracks) + 1))
    assert all(np.isfinite(each.boxes).all() and each.boxes[:, 2:].min() > 0 for each in tracks)


def test_pets_reaches_its_goals(data):
    truth = np.loadtxt(data / "people/pets.txt", delimiter=",")
    found = rows_of_tracks(kinetrace.track(data / "people/pets.mp4"))
    scores = score_tracks(truth, found, range(1, 401))
    assert scores["f1"] >= 0.88
    assert scores["idf1"] >= 0.70


def test_each_visitor_of_the_long_video_is_one_arrived_track(data):
    tracks = tracks_of(next(data.glob("long/*.mp4")), None)
    starts = [each.times[0] for each in tracks if each.arrived]
    np.testing.assert_allclose(starts, [6.0, 22.7, 50.1, 74.4, 92.0, 123.4], atol=0.5)


@pytest.mark.parametrize("name", ["subject1_14", "subject1_15"])
def test_someone_close_who_falls_has_arrived(data, name):
    assert any(each.arrived for each in kinetrace.track(data / f"falls/fall/{name}.mp4"))


@pytest.mark.parametrize("action", ["bend", "jack", "pjump", "wave1", "wave2"])
def test_weizmanns_people_on_the_spot_are_one_track_each(data, action):
    for path in sorted(data.glob(f"weizmann/{action}/*"))[::4]:
        assert [each.frames[0] for each in kinetrace.track(path)] == [0], path.name
