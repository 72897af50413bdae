"""Every column of a table is used or named as unused."""

import re
from pathlib import Path

import numpy as np
import pytest

from kinetrace.datasets import load_dataset, loading
from kinetrace.errors import DatasetError, InputError
from kinetrace.video import Clip, write_video

SPANS = [(6, 8.3), (10, 13), (17.8, 19.7)]
SECONDS = ["6,8.3", "10,13", "17.8,19.7"]


@pytest.fixture
def load(tmp_path):
    def run(text, **options):
        (tmp_path / "c.csv").write_text(text, encoding="utf-8")
        return load_dataset(tmp_path / "c.csv", **options)

    return run


def table(headings, cells):
    return f"path,label,{headings}\n" + "".join(f"{n}.mp4,x,{c}\n" for n, c in enumerate(cells))


def spans(dataset):
    return [(clip.start, clip.end) for clip in dataset.clips]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("time_start,time_end", SECONDS),
        ("onset,offset", SECONDS),
        ("start,finish", SECONDS),
        ("start_timestamp,stop_timestamp", SECONDS),
        ("Start Timecode,End Timecode", SECONDS),
        ("Begin Time - ss.msec,End Time - ss.msec", SECONDS),
        ("startTime,Duration (s)", ["6,2.3", "10,3", "17.8,1.9"]),
        ("duration,end", ["2.3,8.3", "3,13", "1.9,19.7"]),
        ("start,End (ms)", ["6,8300", "10,13000", "17.8,19700"]),
        ("start_frame,end_frame,fps", ["60,82,10", "200,259,20", "178,196,10/1"]),
        (
            "start,end,fps",
            [
                "00:00:06:00,00:00:08:03,10",
                "00:00:10:00,00:00:13:00,25",
                "00:00:17:40,00:00:19:35,50",
            ],
        ),
    ],
)
def test_times_are_read(load, headings, cells):
    dataset = load(table(headings, cells))
    assert spans(dataset) == SPANS
    assert dataset.notes == []


def test_timecodes_at_ntsc_rates(load):
    """An hour of plain code is 108,000 frames, and of drop-frame code 107,892."""
    dataset = load(table("start,fps", ["01:00:00:00,30000/1001", "01:00:00;00,30000/1001"]))
    frames = [clip.start * 30000 / 1001 for clip in dataset.clips]
    assert frames == pytest.approx([108_000, 107_892], abs=0.5)


@pytest.mark.parametrize(
    ("headings", "cells", "named"),
    [
        ("Anfang,Ende", SECONDS, "Anfang and Ende"),
        ("Ende,Anfang", ["8,6", "13,10"], "Ende and Anfang"),
        ("alku,loppu", ["6,8", "NA,NA", "10,13"], "alku and loppu"),
        ("t0,camera,t1", ["0:06,1,0:08", "1m10s,2,1m13s"], "t0 and t1"),
        ("a,b", ["6,8", "10,13", "17,19", "25,24", "30,31"], "a and b"),
        ("alku,kesto", ["6,2.3", "17.8,1.9"], "alku and kesto"),
        ("alku,duration", ["6,2", "17,1"], "alku and duration"),
        ("offset,duration", ["6,2", "17,1"], "offset and duration"),
        ("start,loppu", SECONDS, "start and loppu"),
        ("start,length", ["6,2", "17,1"], "start and length"),
        ("start,end,von,bis", [",,6,8", ",,10,13"], "von and bis"),
        ("first_frame,last_frame", ["60,82"], "first_frame and last_frame"),
        ("fall_begins", ["0.4", "0.3"], "fall_begins"),
        ("when", ["0:06 - 0:08", "10-13"], "when"),
        ("start_frame,end_frame", ["60,82"], "start_frame and end_frame count frames"),
        ("start,end", ["00:00:06:00,00:00:08:03"], "start and end count frames"),
    ],
)
def test_what_may_be_times_is_refused_by_name(load, headings, cells, named):
    with pytest.raises(DatasetError, match=named):
        load(table(headings, cells))


def test_numbers_that_tell_rows_of_one_file_apart_may_be_times(load):
    with pytest.raises(DatasetError, match="alku and kesto"):
        load("path,label,alku,kesto\na.mp4,x,6,2\na.mp4,x,10,3\n")


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("height,width,Notes", ["240,320,dark", "360,640,2 people"]),
        ("duration,num_frames,label_id", ["2.5,60,1", "3.1,75,2"]),
        ("recorded,uploaded", ["01.02.2024,03.02.2024", "2024-02-01,2024-02-03"]),
        ("age,lighting,set,fps", ["20-30,1,1,25", "30-40,3,2,30"]),
    ],
)
def test_other_columns_are_named_as_unused(load, headings, cells):
    dataset = load(table(headings, cells))
    assert spans(dataset) == [(None, None)] * 2
    assert dataset.notes == [f"Columns that are not used: {headings.replace(',', ', ')}."]


def test_columns_that_lose_to_a_better_one_are_named(load):
    dataset = load("path,action,label,start_frame,start,end,duration,\na.mp4,y,x,9,1,2,1,z\n")
    assert (dataset.labels, spans(dataset)) == (["x"], [(1, 2)])
    assert dataset.notes == ["Columns that are not used: action, start_frame, duration, column 8."]


@pytest.mark.parametrize(
    "columns",
    [
        "path=Datei,label=Art, grob,start=anfang,end=Ende (ms),group=Wer,unused=label,unused=Ort",
        {"path": "1", "label": "2", "start": "3", "end": "4", "group": "5", "unused": ["6", "7"]},
    ],
)
def test_any_heading_can_be_given_a_role(load, tmp_path, columns):
    text = "Datei;Art, grob;Anfang;Ende (ms);Wer;label;Ort\na.mp4;x;1,5;2500;ann;y;Hof\n"
    dataset = load(f"Mai\n{text}", columns=columns)
    assert dataset.clips == [Clip(tmp_path / "a.mp4", 1.5, 2.5)]
    assert (dataset.labels, dataset.groups, dataset.notes) == (["x"], ["ann"], [])


def test_columns_without_a_header_are_given_by_number(load, tmp_path):
    dataset = load("x,a.mp4,1,2\ny,b.mp4,3,4\n", columns="path=2,label=1,start=3,end=4")
    assert dataset.clips == [Clip(tmp_path / "a.mp4", 1, 2), Clip(tmp_path / "b.mp4", 3, 4)]


def test_the_way_out_that_a_refusal_names_works(load):
    text = table("Anfang,Ende", SECONDS)
    with pytest.raises(DatasetError) as refusal:
        load(text)
    dataset = load(text, columns=re.search("'(unused=.*)'", str(refusal.value))[1])
    assert (spans(dataset), dataset.notes) == ([(None, None)] * 3, [])


@pytest.mark.parametrize(
    ("columns", "error", "cause"),
    [
        ("Anfang=start", InputError, "ROLE is one of path, label"),
        ("start", InputError, "ROLE=HEADING"),
        ("start=Beginn", DatasetError, "no column is named Beginn; the columns are Datei, Art"),
        (None, DatasetError, "line 1: no header names the column path.*Datei, Art, Wer"),
        ("path=Datei,label=Art,label=Wer", DatasetError, "only one column can be the label"),
    ],
)
def test_columns_that_do_not_fit(load, columns, error, cause):
    with pytest.raises(error, match=cause):
        load("Datei,Art,Wer\na.mp4,x,ann\n", columns=columns)


@pytest.mark.parametrize("heading", ["split", "Subset", "Teilmenge"])
def test_a_split_is_found_under_any_heading(load, heading):
    text = table(heading, ["train", "Training", "val", "dev", "TEST"])
    assert load(text).parts == ["train", "train", "validation", "validation", "test"]
    assert load(text, columns={"unused": heading}).parts is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("split", ["train", ""]), "line 3: the split '' is not train"),
        (table("split", ["1", "2"]), "line 2: the split '1'.*unused=split"),
        (table("set", ["train"] * 3 + ["tset"]), "line 5: the split 'tset'"),
        (table("is_test", ["0", "1"]), "is_test may mark the test rows"),
        (table("a,b", ["train,test", "test,train"]), "a, b each hold a split"),
        ("path,label,split\na.mp4,x,train\na.mp4,x,test\n", "line 3: .* split 'test' here"),
    ],
)
def test_a_doubtful_split_is_refused(load, text, cause):
    with pytest.raises(DatasetError, match=cause):
        load(text)


def test_rows_that_share_any_group_column_are_one_group(load):
    text = table("group,subject", ["1,2", "2,2", "2,3", "3,1", "4,", ",1"])
    groups = load(text).groups
    assert [groups.index(group) for group in groups] == [0, 0, 0, 3, 4, 3]


def test_the_same_footage_of_two_people_is_one_group(load):
    rows = "a.mp4,x,ann,0,10\na.mp4,y,bob,2,6\na.mp4,x,cy,9.5,15\nb.mp4,x,di,0,10\n"
    assert load(f"path,label,person,start,end\n{rows}").groups == ["ann+bob", "ann+bob", "cy", "di"]


def test_the_rate_of_image_folders(make_files):
    root = make_files(*(f"{clip}/{n}.png" for clip in ("x/a", "x/b", "y/c") for n in (1, 2)))
    assert [clip.fps for clip in load_dataset(root, fps=7).clips] == [7] * 3
    (root / "c.csv").write_text(
        "path,label,fps,start_frame\nx/a,x,5,10\nx/b,x,,14\nd.mp4,y,30,60\n"
    )
    clips = load_dataset(root / "c.csv", fps=7).clips
    assert [(clip.fps, clip.start) for clip in clips] == [(5, 2), (7, 2), (None, 2)]


def test_times_far_past_the_video_are_refused(load, tmp_path, monkeypatch):
    write_video(tmp_path / "0.mp4", np.zeros((40, 16, 16), np.uint8), fps=10)
    assert spans(load(table("start,end", ["1,5"]))) == [(1, 5)]
    with pytest.raises(DatasetError, match=r"line 2: the start, 30 s, is far past"):
        load(table("start", ["30"]))
    opened, probe = [], loading.probe
    monkeypatch.setattr(loading, "probe", lambda clip: opened.append(clip) or probe(clip))
    with pytest.raises(DatasetError, match=r"line 2: the end, 39 s, .*0.mp4, which lasts 4.0 s"):
        load(table("start,end", ["0,39"] + ["0,3"] * 1000))
    opened.clear()
    assert len(load(table("start,end", ["0,3"] * 1000))) == 1000
    assert 0 < len(opened) < 1000


@pytest.mark.parametrize(
    "text",
    [
        "path,start,end,label,score,wall_start,wall_end,source_start,source_end\n"
        "a.mp4,0.000,2.000,x,0.9,2031-05-01T22:10:15,2031-05-01T22:10:17,10.000,12.000\n",
        "path,start,end,group,fold,label,predicted,score,cause,method\n"
        "a.mp4,,,ann,test,x,y,0.5,,motion\nb.mp4,,,bob,test,y,y,0.7,,motion\n",
    ],
)
def test_the_products_own_tables_load_without_notes(load, text):
    dataset = load(text)
    assert (dataset.labels[0], dataset.notes, dataset.parts) == ("x", [], None)


def test_clips_that_an_evaluation_left_out_are_skipped(load):
    dataset = load(table("group,predicted,score,cause", ["ann,y,0.5,", ",,,damaged"]))
    assert dataset.groups == ["ann"]
    assert dataset.notes == ["Skipped 1 row whose clip the evaluation left out: line 3."]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("session, rep", ["1,2", "1,3", "2,3", "2,4"]),
        ("resolution, duration", ["720,2.5", "720,3.1", "480,2.2", "480,4.0"]),
        ("target, length", ["0,80", "1,75", "0,91", "1,60"]),
    ],
)
def test_numbers_that_are_no_times_are_named_as_unused(load, headings, cells):
    rows = "".join(f"{n}.mp4,{'xy'[n % 2]},{cell}\n" for n, cell in enumerate(cells))
    dataset = load(f"path,label,{headings}\n{rows}")
    assert spans(dataset) == [(None, None)] * 4
    assert dataset.notes == [f"Columns that are not used: {headings}."]


def test_one_name_in_every_row_does_not_join_the_groups(load):
    dataset = load(table("group,user", ["ann,kim", "bob,kim", "ann,kim"]))
    assert dataset.groups == ["ann", "bob", "ann"]
    assert dataset.notes == ["Columns that are not used: user."]


URL = "rtsp://ann:hunter2@cam.invalid/a.mp4"


@pytest.mark.parametrize("path", [URL, Path(URL), URL.removeprefix("rtsp://")])
def test_no_password_in_the_error_for_a_url(path):
    with pytest.raises(DatasetError, match=r"cam\.invalid") as error:
        load_dataset(path)
    assert "hunter" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        f"path,label\n{URL},x\n",
        f"path,label\n{Path(URL)},x\n",
        f"path,label,start\n{URL.replace('2@', ',hunter@')},x\n",
        f"{URL} 0\n",
        f"path,label,start\na.mp4,x,{URL}\n",
        f"path,label\na.mp4,{URL}\na.mp4,x\n",
        f"{URL[:-4]},x,ann\nb.mp4,y,bob\n",
        f"path,label,{URL},b\na.mp4,x,1,2\n",
        f"Media file,Behavior,Behavior type,Start (s),Stop (s)\n{URL},x,STATE,1,2\n",
    ],
)
def test_no_password_in_the_error_for_a_url_in_a_table(load, text):
    with pytest.raises(DatasetError) as error:
        load(text)
    assert "hunter" not in str(error.value)
