"""The tables of BORIS, ELAN, MMAction2 and Kinetics, as those write them."""

import numpy as np
import pytest

from kinetrace.datasets import load_dataset
from kinetrace.errors import DatasetError
from kinetrace.video import Clip, write_video

STRETCHES = [("day 1.mp4", 6, 8.3, "walk"), ("day 1.mp4", 10, 13.125, "stand")]


@pytest.fixture
def load(make_files):
    """Tables are written with | for a tab, and ¦ for a |."""
    root = make_files("videos/day 1.mp4", "videos/day 2.mp4")

    def run(text, name="table.txt", **options):
        (root / name).write_text(text.replace("|", "\t").replace("¦", "|"), encoding="utf-8")
        return load_dataset(root / name, **options)

    return run


def listed(dataset):
    assert all(clip.path.exists() for clip in dataset.clips)
    pairs = zip(dataset.clips, dataset.labels, strict=True)
    return [(clip.path.name, clip.start, clip.end, label) for clip, label in pairs]


BORIS_AGGREGATED = """\
Observation id|Media file|Total length|FPS|Subject|Behavior|Behavior type|Start (s)|Stop (s)
one|C:/Users/ann/day 1.mp4|28.000|25.0|No focal subject|walk|STATE|6.000|8.300
one|C:/Users/ann/day 1.mp4|28.000|25.0|No focal subject|blink|POINT|9.000|9.000
one|C:/Users/ann/day 1.mp4|28.000|25.0|No focal subject|stand|STATE|10.000|13.125
"""
BORIS_EVENTS = """\
Observation id|one|||||
||||||
Player #1|/home/ann/day 1.mp4|||||
Time offset (s)|100.0|||||
||||||
Time|Media file path|Total length|FPS|Subject|Behavior|Status
106.000|/home/ann/day 1.mp4|28.000|25.0||walk|START
107.000|/home/ann/day 1.mp4|28.000|25.0||blink|POINT
110.000|/home/ann/day 1.mp4|28.000|25.0||stand|START
108.300|/home/ann/day 1.mp4|28.000|25.0||walk|STOP
113.125|/home/ann/day 1.mp4|28.000|25.0||stand|STOP
"""


@pytest.mark.parametrize("text", [BORIS_AGGREGATED, BORIS_EVENTS])
def test_boris(load, text):
    dataset = load(text)
    assert listed(dataset) == STRETCHES
    assert dataset.groups is None
    assert "Skipped 1 row with a point event" in dataset.notes[0]


def test_boris_counts_on_through_an_observations_videos(load):
    header = "Observation id|Source|Time offset (s)|Media duration (s)|Subject|Behavior|"
    source = "one|player #1:day 1.mp4;day 2.mp4¦player #2:top.mp4|0.000|20.000;30.000¦50.000"
    dataset = load(
        f"{header}Behavior type|Time|Media file name\n"
        f"{source}|ann|walk|START|18.000|day 1.mp4\n{source}|ann|walk|STOP|21.000|day 2.mp4\n"
        f"{source}|bob|walk|START|26.000|day 2.mp4\n{source}|bob|walk|STOP|28.300|day 2.mp4\n"
    )
    assert listed(dataset) == [("day 1.mp4", 18, None, "walk"), ("day 2.mp4", 6, 8.3, "walk")]
    assert dataset.groups == ["ann", "bob"]


def test_a_stretch_of_no_focal_subject_stays_with_the_people_in_its_video(load):
    text = BORIS_AGGREGATED.replace("No focal subject|walk", "ann|walk")
    groups = load(f"{text}two|day 2.mp4|9.000|25.0|bob|walk|STATE|1.000|2.000\n").groups
    assert groups[0] == groups[1] != groups[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BORIS_EVENTS.replace("stand|STOP", "blink|POINT"), "line 9: a START with no STOP"),
        (BORIS_EVENTS.replace("walk|START", "blink|POINT"), "line 10: a STOP with no START"),
        (BORIS_AGGREGATED.replace("STATE", "POINT"), "only point events"),
        (BORIS_AGGREGATED.replace("day 1", "day 2", 1), "line 4: .* several videos"),
        (
            BORIS_AGGREGATED.replace("one|C:/Users/ann", "two|C:/Users/bob", 1),
            "may be 'C:/Users/bob/day 1.mp4' or 'C:/Users/ann/day 1.mp4'",
        ),
    ],
)
def test_boris_tables_that_cannot_be_read(load, text, cause):
    with pytest.raises(DatasetError, match=cause):
        load(text)


MEDIA = '"#file:///D:/a%20b/day 1.mp4 -- offset: 0, duration: 00:00:28.000 / 28.000 / 28000"\n\n'
ELAN = """\
moves||00:00:06.000|6.0|00:00:08.300|8.3|00:00:02.300|2.3|walk
moves||00:00:10.000|10.0|00:00:13.125|13.125|00:00:03.125|3.125|stand
"""
ELAN_TIERS = """\
Begin Time - msec|Begin Time - ss.msec|End Time - msec|End Time - ss.msec|Duration - msec|moves|talk
6000|6.0|8300|8.3|2300|walk [a1]|
7000|7.0|7500|7.5|500||hello
10000|10.0|13125|13.125|3125|stand|bye
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("table.txt", MEDIA + ELAN),
        ("day 1.txt", ELAN),
        ("day 1.txt", ELAN.replace(".", ",")),
        ("table.txt", ELAN.replace("\n", "|day 1.eaf|/home/ann/day 1.eaf\n")),
        ("day 1.txt", "moves|07|6000|8300|2300|walk\nmoves|07|10000|13125|3125|stand\n"),
        ("day 1.txt", "walk||6.0|8.3|\nstand||10.0|13.125|\n"),
        ("day 1.txt", "of ann|ann|6.0|8.3|walk\nof bob|bob|10.0|13.125|stand\n"),
        (
            "table.csv",
            f"{MEDIA}Begin Time - msec,End Time - msec,moves\n6000,8300,walk\n10000,13125,stand\n",
        ),
    ],
)
def test_elan(load, name, text):
    assert listed(load(text, name)) == STRETCHES


def test_elan_numbers_as_labels_and_participants_as_groups(load):
    dataset = load(MEDIA + "a|ann|6000|8300|2300|1\nb|bob|10000|13125|3125|2\n")
    assert (dataset.labels, dataset.groups, dataset.notes) == (["1", "2"], ["ann", "bob"], [])


@pytest.mark.parametrize("text", [ELAN_TIERS, ELAN + ELAN.replace("moves", "talk")])
def test_of_several_elan_tiers_the_user_chooses(load, text):
    with pytest.raises(DatasetError, match="the tiers moves, talk"):
        load(MEDIA + text)
    dataset = load(MEDIA + text, columns="label=moves")
    assert listed(dataset) == STRETCHES
    assert dataset.notes[-1] == "Columns that are not used: talk."


def test_several_elan_tiers_may_hold_labels(load):
    dataset = load(MEDIA + ELAN_TIERS.replace("bye", ""), columns={"label": ["moves", "talk"]})
    assert dataset.labels == ["walk", "hello", "stand"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ELAN, "names no video, and none .* is called table"),
        (MEDIA.replace("offset: 0", "offset: 2500") + ELAN, "line 1: .* offset of 2500 ms"),
        (f"{MEDIA}Début - ss.msec|Fin - ss.msec|moves\n6.0|8.3|walk\n", "Début - ss.msec and Fin"),
        (
            f"{MEDIA}Begin Time - PAL|End Time - PAL|moves\n00:00:06:00|00:00:08:07|walk\n",
            "count frames",
        ),
    ],
)
def test_elan_tables_that_cannot_be_read(load, text, cause):
    with pytest.raises(DatasetError, match=cause):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "videos/day 1.mp4 0\nvideos/day 2.mp4 1\n",
        "day 1.mp4 0\n\nday 2.mp4   1  ",
        'path label\n"videos/day 1.mp4" 0\nvideos\\day 2.mp4 1\n',
    ],
)
def test_lists_of_path_and_label(load, text):
    assert listed(load(text)) == [("day 1.mp4", None, None, "0"), ("day 2.mp4", None, None, "1")]


def test_lists_of_image_folders(load, make_files):
    make_files("frames/walk/take 1/img_1.jpg", "frames/run/b/img_1.jpg")
    expected = [("take 1", None, None, "0"), ("b", None, None, "1")]
    assert listed(load("walk/take 1 0\nrun/b 1\n")) == expected
    assert listed(load("walk/take 1 120 0\nrun/b 95 1\n")) == expected


def test_a_missing_video_in_a_list_is_not_taken_from_another_class(load, make_files):
    root = make_files("run/1.mp4")
    assert load("walk/1.mp4 0\n").clips == [Clip(root / "walk/1.mp4")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("day 1.mp4 1 3 5\n", "line 1: more than a label"),
        ("day 1.mp4 0\nday 2.mp4 walk 6 8.3\n", "line 2: more than a label"),
        ("day 1.mp4 0\nday 2.mp4\n", "line 2: no label"),
    ],
)
def test_lists_that_cannot_be_read(load, text, cause):
    with pytest.raises(DatasetError, match=cause):
        load(text)


def test_kinetics(make_files):
    root = make_files(
        "train/air drumming/-aaaaaaaaaa_000012_000022.mp4",
        "test/bbbbbbbbbbb_000000_000010.mkv",
        "annotations/k.csv",
    )
    for name, seconds in (("ccccccccccc", 10), ("ddddddddddd", 20)):
        write_video(root / f"{name}.mp4", np.zeros((seconds, 16, 16), np.uint8), fps=1)
    (root / "annotations/k.csv").write_text(
        "label,youtube_id,time_start,time_end,split,is_cc\n"
        '"air drumming",-aaaaaaaaaa,12,22,train,0\nyoga,bbbbbbbbbbb,0,1.0E+01,test,0\n'
        "yoga,ccccccccccc,5,15,val,0\nyoga,ddddddddddd,5,15,train,1\nyoga,gone,1,11,train,0\n"
    )
    dataset = load_dataset(root / "annotations/k.csv")
    assert listed(dataset) == [
        ("-aaaaaaaaaa_000012_000022.mp4", None, None, "air drumming"),
        ("bbbbbbbbbbb_000000_000010.mkv", None, None, "yoga"),
        ("ccccccccccc.mp4", None, None, "yoga"),
        ("ddddddddddd.mp4", 5, 15, "yoga"),
    ]
    assert dataset.parts == ["train", "test", "validation", "train"]
    assert dataset.groups == [clip.path.name[:11] for clip in dataset.clips]
    assert "Skipped 1 row whose video is not" in dataset.notes[0]
    assert dataset.notes[1] == "Columns that are not used: is_cc."


def test_a_clip_that_is_named_for_its_times_is_not_cut_again(load):
    text = "path,label,time_start,time_end\na_000012_000022.mp4,x,12,22\na_1_2.mp4,x,1,2\n"
    assert [(clip.start, clip.end) for clip in load(text).clips] == [(None, None), (1, 2)]
