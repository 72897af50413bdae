"""Scanning several subjects at once."""

import math
from itertools import pairwise

import numpy as np
import pytest

from kinetrace import InputError, Recognizer, Scanner, scan
from kinetrace.tracking import MOST_SUBJECTS
from support.scenes import FPS, SIZE, Scene, texture
from support.timelines import event_f1

BOX = (60, 50, 22, 22)  # where a scene's box rests


@pytest.fixture(scope="module")
def rooms():
    """The right one's action begins later and ends earlier."""
    return Scene(9).wait(1).act("slide", 6).wait(2), Scene(8).wait(2.2).act("rise", 2.4).wait(4.4)


@pytest.fixture(scope="module")
def frames(rooms):
    return np.concatenate([room.frames() for room in rooms], axis=2)


def holds(box, x, y):
    return box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height


def test_each_subject_has_its_own_event_and_they_come_as_they_finish(model, rooms, frames):
    windows = []
    rise, slide = scan(model, frames, on_window=windows.append)
    assert event_f1([slide], rooms[0].truth) == event_f1([rise], rooms[1].truth) == 1
    assert holds(slide.box, 71, 61)
    assert holds(rise.box, SIZE[1] + 71, 61)
    assert max(slide.box.width, rise.box.height) < 60
    assert slide.track != rise.track
    assert {window.track for window in windows} == {slide.track, rise.track}


def test_the_whole_picture_has_no_tracks_and_no_overlaps(model, examples, frames):
    events = list(scan(model, frames, whole=True))
    assert {(event.track, event.box) for event in events} == {(None, None)}
    assert all(earlier.end <= later.start for earlier, later in pairwise(events))
    assert list(scan(Recognizer(whole=True, jobs=1, cache=False).fit(*examples), frames)) == events


def test_a_moving_camera_is_judged_as_a_whole():
    view = (128 + 30 * texture((120, 480), np.random.default_rng(0), 4)).astype(np.uint8)
    frames = np.stack([view[:, x : x + 160] for x in range(0, 200, 2)])
    frames[:, 45:77, 45:97] = Scene().act("slide", 4).frames()[:, 45:77, 45:97]
    [event] = scan(None, frames)
    assert (event.track, event.box) == (None, None)
    assert event.end - event.start > 3


def test_pending_since_waits_for_the_earliest_open_event(model, frames):
    scanner, marks, events = Scanner(model), [-math.inf], []
    for number, frame in enumerate(frames):
        finished = scanner.push(frame, number / FPS)
        assert all(event.start >= marks[-1] for event in finished)
        events += finished
        marks.append(scanner.pending_since)
    assert len(events) == 2
    assert marks == sorted(marks)
    assert marks[-1] > events[-1].end


def test_an_excerpt_of_an_event_that_another_overlaps_is_whole(model, frames):
    with scan(model, frames, keep=True) as scanning:
        counts = [(event, len([*scanning.excerpt(event.start, event.end)])) for event in scanning]
    assert len(counts) == 2
    for event, count in counts:
        assert count == pytest.approx(FPS * (event.end - event.start), abs=1)


@pytest.mark.parametrize("fps", [25, 50])
def test_given_boxes_choose_the_subject_and_keep_its_id(model, rooms, frames, fps):
    """At 50 fps, the detector sees only the frames that the scanner leaves out."""
    scanner, events = Scanner(model), []
    for number in range(len(frames) * fps // FPS):
        boxes = [(SIZE[1] + 55, 35, 32, 52, 0.9, 41)] if fps == FPS or number % 2 else None
        events += scanner.push(frames[number * FPS // fps], number / fps, boxes)
    events += scanner.flush()
    assert event_f1(events, rooms[1].truth) == 1
    assert [event.track for event in events] == [41]


def test_boxes_from_a_file_give_the_events_of_the_same_arrays(frames, tmp_path):
    rows = [(number + 1, 7, 45, 45, 52, 32, 1) for number in range(len(frames))]
    np.savetxt(tmp_path / "boxes.txt", rows, "%d", ",")
    [event] = scan(None, frames, boxes=tmp_path / "boxes.txt")
    assert (event.track, event.box) == (7, (45, 45, 52, 32))
    assert list(scan(None, frames, boxes=[[(*row[2:], 7)] for row in rows])) == [event]


def test_boxes_need_a_scan_that_follows(model, frames):
    with pytest.raises(InputError, match="cannot be given with whole"):
        scan(model, frames, whole=True, boxes=[[BOX]])
    with pytest.raises(InputError, match="judges the whole picture"):
        Scanner("tests/models/v1/motion.ktm").push(frames[0], 0, [BOX])


def test_bad_boxes_leave_the_scanner_as_it_was(frames):
    scanner, events = Scanner(), []
    for number, frame in enumerate(frames):
        with pytest.raises(InputError, match="negative width"):
            scanner.push(frame, number / FPS + 9, [(0, 0, -5, 5)])
        events += scanner.push(frame, number / FPS)
    assert events + scanner.flush() == list(scan(None, frames)) != []


def test_past_the_limit_a_scan_says_so_once_and_goes_on():
    count, notes = MOST_SUBJECTS + 5, []
    rows = math.ceil(count / 16)
    noise = np.random.default_rng(0).integers(0, 256, (2 * FPS, 4, 4), np.uint8)
    boxes = [(40 * (n % 16), 40 * (n // 16), 16, 16, 1, n) for n in range(count)]
    frames = np.full((2 * FPS, 40 * rows, 640), 100, np.uint8)
    for x, y, *_ in boxes:
        frames[:, y : y + 16, x : x + 16] = noise.repeat(4, 1).repeat(4, 2)
    events = list(scan(None, frames, boxes=[boxes] * len(frames), notify=notes.append))
    assert len({event.track for event in events}) == MOST_SUBJECTS
    assert len(notes) == 1
    assert f"over {MOST_SUBJECTS} subjects" in notes[0]


def test_what_always_moves_in_one_place_is_no_event_and_holds_no_frames(model):
    rng, scanner = np.random.default_rng(0), Scanner(model, window=0.4)
    scene = Scene()
    scene.present = False
    frames = scene.wait(6).frames()
    frames[:, 20:60, 20:80] = rng.integers(0, 256, (len(frames), 10, 15)).repeat(4, 1).repeat(4, 2)
    assert not [e for number, frame in enumerate(frames) for e in scanner.push(frame, number / FPS)]
    assert scanner.pending_since > 2
    assert not scanner.flush()


@pytest.mark.parametrize("whole", [False, True])
def test_the_hooks_get_every_frame_and_what_the_model_saw(model, frames, whole):
    times, looks = [], []
    events = list(
        scan(
            model,
            frames,
            whole=whole,
            on_frame=lambda view, _: times.append(view.time),
            on_look=lambda track, time, _: looks.append((track, time)),
        )
    )
    assert times == [number / FPS for number in range(len(frames))]
    assert events
    for event in events:
        assert any(track == event.track and abs(time - event.peak) < 0.1 for track, time in looks)
