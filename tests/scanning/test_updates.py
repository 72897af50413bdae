"""Events as they happen, their ids, and the choice of which to hear of."""

import json
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime
from itertools import cycle, islice

import numpy as np
import pytest

from kinetrace import Event, InputError, Scanner, scan
from kinetrace.results import Box
from kinetrace.scanning.selection import Selection, Zone, parse_threshold, parse_zone
from kinetrace.video import write_video
from support.scenes import FPS, SIZE, Scene

BOTH_WAYS = pytest.mark.parametrize("whole", [False, True], ids=["subjects", "whole"])
LEFT, RIGHT = "0,0,40%,0,40%,100%,0,100%", "60%,0,100%,0,100%,100%,60%,100%"


def hear(scanner, frames, fps=FPS):
    """Each message, with the time of the frame that brought it."""
    heard = [(n / fps, e) for n, frame in enumerate(frames) for e in scanner.push(frame, n / fps)]
    return heard + [(scanner.time, event) for event in scanner.flush()]


def lives(messages):
    """The messages of each id, once checked to be a start, updates and an end."""
    found = {}
    for message in messages:
        found.setdefault(message.id, []).append(message)
    for life in found.values():
        assert [each.state for each in life] == ["start", *["update"] * (len(life) - 2), "end"]
    return list(found.values())


def crossing(reach):
    """A square comes in from the left at 1 s, stops at `reach` pixels, and stands for 3 s."""
    empty = Scene(noise=0).room.astype(np.uint8)
    square = np.random.default_rng(0).integers(180, 256, (6, 6)).repeat(4, 0).repeat(4, 1)
    for right in [0] * FPS + [*range(0, reach, 2)] + [reach] * 3 * FPS:
        frame = empty.copy()
        frame[50:74, max(right - 24, 0) : right] = square[:, 24 - min(right, 24) :]
        yield frame


@pytest.fixture(scope="module")
def change():
    return Scene(7).wait(1).act("slide", 4.8).act("rise", 4.8).wait(2.5).frames()


@BOTH_WAYS
@pytest.mark.parametrize("fps", [25, 5])
def test_movement_is_announced_within_three_seconds_and_its_end_within_two(whole, fps):
    heard = hear(Scanner(whole=whole, updates=True), list(crossing(150))[:: FPS // fps], fps)
    assert len(lives(event for _, event in heard)) == 1
    assert 1 < heard[0][0] < 1 + 2.5
    assert 4 < heard[-1][0] <= 4 + 2


@BOTH_WAYS
@pytest.mark.parametrize("window", [1.2, 4])
def test_actions_are_announced_early_and_end_as_without_updates(model, change, whole, window):
    options = {"whole": whole, "window": window, "nearest": True}
    heard = hear(Scanner(model, updates=True, **options), change)
    ends = [life[-1] for life in lives(event for _, event in heard) if life[-1].confirmed]
    assert ends == [event for _, event in hear(Scanner(model, **options), change)]
    assert [event.label for event in ends] == ["slide", "rise"]
    first = {event.label: time for time, event in reversed(heard)}
    assert first["slide"] < 1 + 3
    assert first["rise"] < 5.8 + max(window + 0.5, 3)
    assert heard[-1][0] < 10.6 + 2
    for event in ends:
        assert sum(event.scores.values()) == pytest.approx(1)
        assert event.scores[event.label] == event.score <= event.top_score


def test_a_choice_replayed_on_all_messages_is_that_of_the_scan(model, change):
    choice = {"only": ["rise"], "thresholds": {"rise": 0.6}}
    everything, chosen = (
        list(scan(model, change, whole=True, updates=True, **each)) for each in ({}, choice)
    )
    selection = Selection(**choice)
    assert [told for event in everything for told in selection.push(event)] == chosen
    assert [life[-1].label for life in lives(chosen)] == ["rise"]
    assert Scanner(model, **choice).labels == ("rise",)


def test_ten_minutes_give_updates_throughout_in_bounded_memory():
    frames = Scene().act("slide", 0.8).frames()[::5]
    scanner, times = Scanner(whole=True, updates=True), []
    for number, frame in enumerate(islice(cycle(frames), 3000)):
        if number == 2000:
            tracemalloc.start()
        times += [number / 5 for _ in scanner.push(frame, number / 5)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.9 < np.diff(times).min() <= np.diff([0, *times, 600]).max() < 2
    assert held < 30 * frames[0].nbytes
    assert [event.state for event in scanner.flush()] == ["end"]


def test_ids_repeat_for_a_file_and_differ_between_sources_and_restarts(tmp_path):
    frames = list(crossing(100))
    write_video(path := tmp_path / "day.mp4", frames, fps=FPS)
    [once], [again], [named] = scan(None, path), scan(None, path), scan(None, path, name="gate")
    assert (once.source, named.source) == (str(path), "gate")
    assert once.id == again.id != named.id
    assert {event.id for event in scan(None, path, updates=True)} == {once.id}

    scanner = Scanner(whole=True, name="rtsp://ann:secret@gate/1")
    [(_, before)], [(_, after)] = hear(scanner, frames), hear(scanner, frames)
    assert before.id != after.id
    assert "secret" not in before.source


def test_a_snapshot_is_the_frame_at_the_peak_less_what_is_ignored():
    frames = np.stack(list(crossing(100)))
    events = scan(None, frames, updates=True, ignore=["0,0,100%,10"])
    shots = [(event, events.snapshot(event).pixels(SIZE, "gray")) for event in events]
    assert len(shots) > 2
    for event, pixels in shots:
        assert (pixels[:10] == 128).all()
        assert (pixels[12:] == frames[round(event.peak * FPS), 12:]).all()


@BOTH_WAYS
def test_an_event_is_announced_when_it_enters_a_zone_and_keeps_those_it_left(whole):
    def heard(reach, **zones):
        return hear(Scanner(whole=whole, updates=True, zones=zones), crossing(reach))

    assert heard(80, right=RIGHT) == []
    late, early = heard(150, right=RIGHT), heard(150, left=LEFT, right=RIGHT)
    assert len(lives(event for _, event in late)) == 1
    assert early[0][0] < 3 < late[0][0]
    assert late[0][1].start == early[0][1].start
    assert (early[0][1].zones, early[-1][1].zones) == (("left",), ("left", "right"))


def test_a_subject_is_in_a_zone_by_its_feet():
    corner = Zone("corner", [(0, 60), (80, 60), (80, 90), (160, 90), ("100%", "100%"), (0, 120)])
    assert corner.holds_feet(Box(10, 0, 20, 70), SIZE)
    assert corner.holds_feet(Box(100, 80, 20, 70), SIZE)  # They are below the picture.
    assert not corner.holds_feet(Box(75, 0, 20, 80), SIZE)


def story(*parts):
    """The messages of one event, a second apart, from (label, score, top score)."""
    states = ["start", *["update"] * (len(parts) - 2), "end"]
    return [
        Event(0, n + 1, label, score, 0, id="a", state=states[n], top_score=top)
        for n, (label, score, top) in enumerate(parts)
    ]


def test_a_threshold_is_met_by_the_best_window_and_stays_met():
    messages = story(("fall", 0.6, 0.6), ("fall", 0.7, 0.9), ("fall", 0.6, 0.9), ("fall", 0.5, 0.9))
    selection = Selection(thresholds={"fall": 0.8})
    [life] = lives(told for event in messages for told in selection.push(event))
    assert [(event.end, event.confirmed) for event in life] == [(2, True), (3, True), (4, True)]
    assert selection.push(messages[-1]) == messages[-1:]
    assert Selection(thresholds={"fall": 0.95}).push(messages[-1]) == []


def test_an_event_that_proves_to_be_something_else_is_withdrawn():
    labels = ["fall", "walk", "fall", "walk", "walk", "walk", "fall"]
    selection, messages = Selection("fall"), story(*((label, 0.6, 0.6) for label in labels))
    told = [each for event in messages for each in selection.push(event)]
    assert {event.label for event in told} == {"fall"}
    assert [(len(life), life[-1].confirmed) for life in lives(told)] == [(3, False), (2, True)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": ["fall"]}, "'fall'.*rise, slide, unknown"),
        ({"thresholds": {"fall": 0.5}}, "'fall'.*rise, slide, unknown"),
        ({"thresholds": {"rise": 70}}, "threshold of rise"),
        ({"zones": {"door": [(0, 0), (9, 9)]}}, "door needs three or more corners"),
        ({"zones": {"door": "0,0,9,0,9,9,5"}}, "door needs three or more corners"),
        ({"zones": {"door": "0,0,9,0,9,nan"}}, "door needs three or more corners"),
        ({"zones": {"door": "0.1,0.1,0.9,0.1,0.5,0.9"}}, "door encloses no pixel"),
        ({"zones": {"door": "160,0,300,0,300,90"}}, "door lies outside the picture of 160x120"),
    ],
)
def test_a_bad_choice_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        Scanner(model, **options).push(np.zeros(SIZE, np.uint8), 0)


def test_choices_as_text():
    assert parse_zone("a=b=0,0, 50%,0,9,9") == ("a=b", [("0", "0"), ("50%", "0"), ("9", "9")])
    assert parse_threshold("fall=0.7") == ("fall", 0.7)
    for parse, text in (parse_zone, "0,0,9,0,9,9"), (parse_threshold, "fall=7"):
        with pytest.raises(InputError, match="such as"):
            parse(text)


def test_an_event_comes_back_from_its_json():
    wall, box = datetime(2027, 1, 2, tzinfo=UTC), Box(1, 2, 3, 4)
    named = Event(1, 2, "fall", 0.7, 1.5, wall, "fall", 3, box, "a", "gate", {"fall": 0.7})
    for event in named, replace(named, label="unknown", zones=("door",)), Event(1, 2, "x", 1, 1):
        back = Event.from_dict(json.loads(json.dumps(event.to_dict())) | {"clip": "a.mp4"})
        assert (back, back.id, back.source) == (event, event.id, event.source)
