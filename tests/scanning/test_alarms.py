"""Alarms against labelled times: the matching rule, and whole scans of scenes with known truth."""

import json
import math
import re

import pytest

from kinetrace import Clip, InputError, scan
from kinetrace.datasets import Dataset
from kinetrace.evaluation import AlarmScore, ClassAlarms, evaluate_scan
from kinetrace.evaluation.alarms import joined, match, most_expected
from kinetrace.scanning.replay import Alarm
from kinetrace.video import write_video
from kinetrace.video.subject_note import event_note
from support.scenes import ACTIONS, Scene

SLIDE, RISE = ACTIONS[:2]


@pytest.mark.parametrize(
    ("alarms", "delays", "false", "repeats"),
    [
        ([(11.5, 10)], [1.5], 0, 0),
        ([(9.9, 8)], [], 1, 0),  # before it began
        ([(16.9, 11)], [6.9], 0, 0),
        ([(17.1, 11)], [], 1, 0),  # too long after it
        ([(14, 12.5)], [], 1, 0),  # about movement that came after it
        ([(11, 10), (13, 11)], [1], 0, 1),
        ([(22.5, 20), (24, 20)], [2.5, 2], 0, 0),  # each alarm finds one event
        ([(24, 22)], [2], 0, 0),
    ],
)
def test_the_matching_rule(alarms, delays, false, repeats):
    found = match([Alarm(*times, 1.0) for times in alarms], [(10, 12), (20, 21), (22, 30)])
    assert list(found.delays.values()) == pytest.approx(delays)
    assert (len(found.false_alarms), found.repeats) == (false, repeats)


def test_rows_that_touch_or_overlap_are_one_event():
    assert joined([(7, 8), (2, 3), (0, 4), (4, 5)]) == [(0, 5), (7, 8)]


@pytest.mark.parametrize("count", [0, 1, 7])
def test_the_bound_leaves_the_count_a_chance_of_one_in_twenty(count):
    mean = most_expected(count)
    chance = sum(math.exp(-mean) * mean**k / math.factorial(k) for k in range(count + 1))
    assert chance == pytest.approx(0.05)


def curve_of(hours, *counts):
    curve = [
        AlarmScore(n / 10, found, false, 0, false / hours, None, None, None)
        for n, (found, false) in enumerate(counts)
    ]
    return ClassAlarms("fall", 5, hours, curve[0], curve, [], [])


def test_the_threshold_for_a_rate_passes_over_a_lucky_dip_and_says_what_it_shows():
    counts = (5, 90), (5, 0), (4, 20), (3, 0), (0, 0)
    assert curve_of(1, *counts).threshold_for(1).threshold == 0.3
    assert re.search("fall=0.3 finds 3 of 5.*too short.* 3 h", curve_of(1, *counts).advice(1))
    assert "too short" not in curve_of(3.1, *counts).advice(1)
    assert "No threshold that finds any" in curve_of(1, (5, 9), (0, 0)).advice(1)
    assert curve_of(1, (5, 9), (5, 2)).threshold_for(1) is None


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    """A day with two slides and a rise, of which the second slide is not labelled."""
    folder = tmp_path_factory.mktemp("alarms")
    day = Scene(1, side=20).wait(1).act(SLIDE, 2).wait(2).act(RISE, 2).wait(4).act(SLIDE, 2).wait(2)
    write_video(folder / "day.mp4", day.frames(), fps=25)
    write_video(folder / "night.mp4", Scene(2).wait(3).frames(), fps=25)
    rows = f"day.mp4,1,3,{SLIDE.title()}\nday.mp4,5,7,{RISE}\nnight.mp4,1,2,{RISE}\n"
    (folder / "labels.csv").write_text(f"path,start,end,label\n{rows}")
    model.save(folder / "model.ktm")
    return folder


@pytest.fixture(scope="module")
def result(folder, model):
    return evaluate_scan(folder / "labels.csv", model, jobs=1, false_alarms=1)


def test_a_scene_with_known_truth(result):
    slide, rise = result.per_class[SLIDE], result.per_class[RISE]
    assert (result.recordings, result.seconds) == (2, pytest.approx(18, abs=0.1))
    assert (slide.events, slide.score.found, slide.score.false_alarms) == (1, 1, 1)
    assert slide.score.false_alarms_per_hour == pytest.approx(3600 / 16, rel=0.01)
    assert slide.false_alarms[0].clip.start == pytest.approx(11, abs=0.4)
    assert 0.5 < slide.score.median_delay < 3
    assert (rise.events, rise.score.found, rise.score.false_alarms) == (2, 1, 0)
    assert [(m.clip.path.name, m.clip.start) for m in rise.missed] == [("night.mp4", 1)]


@pytest.mark.parametrize(
    "options", [{"zones": {"left": "0,0,45%,0,45%,100%,0,100%"}}, {"whole": True}]
)
def test_each_threshold_gives_what_a_real_scan_with_it_announces(folder, model, options):
    day = folder / "day.mp4"
    stream = [e for e in scan(model, day, updates=True, **options) if e.label == SLIDE]
    scores = sorted({event.top_score for event in stream})
    outcomes = set()
    for threshold in (0, scores[len(scores) // 2], scores[-1]):
        chosen = {"only": [SLIDE], "thresholds": {SLIDE: threshold}, **options}
        with scan(model, day, updates=True, **chosen) as events:
            real = [(e.start, round(events.seconds, 6)) for e in events if e.state == "start"]
        replayed = evaluate_scan(Dataset([Clip(day)], ["none"]), model, **chosen).per_class[SLIDE]
        assert [(alarm.clip.start, alarm.clip.end) for alarm in replayed.false_alarms] == real
        outcomes.add(tuple(real))
    assert len(outcomes) > 1


def test_the_command_in_two_processes_with_a_recording_that_is_missing(run, folder, result):
    table, page = folder / "more.csv", folder / "alarms.html"
    table.write_text((folder / "labels.csv").read_text() + "gone.mp4,,,none\nday.mp4,8,9,<b>\n")
    command = ["evaluate", table, "--model", folder / "model.ktm", "--scan", "--false-alarms", 1]
    done = run(*command, "--json", "--jobs", 2, "--report", page, status=3)
    found = json.loads(done.stdout)
    assert found["per_class"] == json.loads(json.dumps(result.to_dict()["per_class"]))
    assert found["per_class"][RISE]["wanted"]["shown"] is False
    assert found["overlap"]["trained_on"] is None  # it learned from arrays
    assert "gone.mp4" in found["left_out"][0]
    assert "no class <b>, so" in done.stderr
    html = page.read_text()
    assert html.count("<polyline") == 6
    assert html.count("<img") == 8
    assert "no class &lt;b&gt;" in html

    text = run(*command, "--only", SLIDE, "--jobs", 1, status=3).stdout
    assert re.search(rf"\n{SLIDE} +0 +1 of 1 +1 +22\d ", text)
    assert RISE not in text


def test_a_video_without_times_is_one_event_and_leaves_no_time_for_a_rate(folder, model):
    result = evaluate_scan(Dataset([folder / "day.mp4"], [SLIDE]), model, false_alarms=1)
    slide = result.per_class[SLIDE]
    assert (slide.score.found, slide.score.repeats, slide.hours) == (1, 1, 0)
    assert slide.score.false_alarms_per_hour is None
    assert "cannot show" in slide.advice(1)


def test_a_saved_clips_delay_counts_from_its_event(folder, model, result, tmp_path):
    saved = tmp_path / "saved.mp4"
    saved.write_bytes((folder / "day.mp4").read_bytes() + event_note(5, 7, None, 0))
    rise = evaluate_scan(Dataset([saved], [RISE]), model).per_class[RISE]
    assert rise.score.median_delay == result.per_class[RISE].score.median_delay
    assert rise.hours * 3600 == pytest.approx(13, abs=0.1)


@pytest.mark.parametrize("bad", [{"false_alarms": 0}, {"only": ["fly"]}, {"pause": -1}])
def test_bad_arguments_are_refused_before_any_video_is_opened(folder, model, opened, bad):
    with pytest.raises(InputError):
        evaluate_scan(folder / "labels.csv", model, **bad)
    assert not opened
