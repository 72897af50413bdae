"""Rows that name their subject by a box."""

import io

import numpy as np
import pytest
from PIL import Image

from kinetrace.datasets import find_groups, load_dataset
from kinetrace.errors import DatasetError
from kinetrace.report.pages import strip
from kinetrace.video import Clip, write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("boxes") / "a.mp4"
    texture = np.kron(np.random.default_rng(0).integers(0, 255, (6, 8)), np.ones((16, 16)))
    write_video(path, [np.roll(texture, t, 1).astype(np.uint8) for t in range(100)], fps=25)
    return path


@pytest.fixture
def load(video):
    def load(text, columns=None):
        (table := video.with_name("t.csv")).write_text(text, "utf-8")
        return load_dataset(table, columns=columns)

    return load


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("path,label,x,y,width,height\na.mp4,walk,-5,20.5,30,40", None),
        ("Path;Label;Left;Top;W;H\na.mp4;walk;'-5;20,5;30,00;40 px", None),
        ("path,label,bb_left,bb_top,bb_width,bb_height\na.mp4,walk,-5,20.5,3e1,40", None),
        ('path,label,box\na.mp4,walk,"-5,20.5,30,40"', None),
        ('path,label,bbox\na.mp4,walk,"[-5, 20.5, 30, 40]"', None),
        ("path;label;Box\na.mp4;walk;-5 20,5 30 40", None),
        ("path,label,wer\na.mp4,walk,(-5; 20.5; 30; 40)", "box=wer"),
        ("path,label,x,y,w,h\na.mp4,walk,\u22125,20.5,30,40", None),
        ("path,label,x1,y1,x2,y2\na.mp4,walk,-5,20.5,25,60.5", None),
        ("path,label,left,top,right,bottom\na.mp4,walk,-5,20.5,25,60.5", None),
        ("a.mp4,walk,-5,20.5,30,40", "path=1,label=2,x=3,y=4,width=5,height=6"),
    ],
)
def test_the_ways_to_write_a_box(load, video, text, columns):
    dataset = load(text, columns)
    assert dataset.clips == [Clip(video, box=(-5, 20.5, 30, 40))]
    assert dataset.notes == []


def test_beside_two_corners_the_sizes_are_those_of_the_picture(load, video):
    text = "filename,width,height,class,xmin,ymin,xmax,ymax\na.mp4,128,96,walk,5.125,10,35.125,50"
    assert load(text).clips == [Clip(video, box=(5.125, 10, 30, 40))]
    assert load(text, "width=xmax,height=ymax").clips[0].box == (5.125, 10, 35.125, 50)


def test_columns_that_only_have_such_headings_stay_unused(load, video):
    dataset = load("path,label,start,end,width,height,box,ignore,peak\na.mp4,x,1,2,128,96,B7,no,9")
    assert dataset.clips == [Clip(video, 1, 2)]
    assert dataset.notes == ["Columns that are not used: width, height, box, ignore, peak."]


@pytest.mark.parametrize(
    ("headings", "cells", "message"),
    [
        ("x,y,width,height", "1,2,,4", "line 2: the box has no width"),
        ("x,y,width", "1,2,3", "line 1: no column holds the box's height"),
        ("x,y,w,h", "128,2,3,4", "line 2: the box 128,2,3,4 lies outside the picture of 128x96"),
        ("x,y,w,h", "1\xa0280,2,3,4", "line 2: the box 1280,2,3,4 lies outside"),
        ("x,y,w,h", "0.1,0.2,0.3,0.4", "line 2: .*not as shares"),
        ("x,y,w,h", "1,2,30%,4", "line 2: the box's width, '30%', is not a number"),
        ("x,y,w,h", '"1,020",2,3,4', "line 2: .*may be 1.020 or 1020"),
        ("box", "1 2 3", "line 2: the box '1 2 3' is not four numbers"),
        ("bbox", "90 40 120 90", "line 2: .*may be two corners"),
        ("x1,y1,x2,y2", "50,20,30,40", "line 2: the box's second corner, 30,40, is not right"),
        ("x1,y1,x2,y2", "0.1,0.2,0.3,0.4", "line 2: .*not as shares"),
        ("ignore", "0 0 5 5 1", "line 2: a region to ignore is"),
        ("ignore", "0 100 5 5", "line 2: the region 0,100,5,5 lies outside"),
    ],
)
def test_a_bad_box_names_its_line(load, headings, cells, message):
    with pytest.raises(DatasetError, match=message):
        load(f"path,label,{headings}\na.mp4,walk,{cells}\n")


def test_a_trimmed_event_keeps_its_box_without_the_time(load):
    dataset = load(
        "path,label,start,end,box,peak\na.mp4,x,0,1,1 2 3 4,0.5\na.mp4,x,1,2,1 2 3 4,0.5"
    )
    assert [clip.box_time for clip in dataset.clips] == [0.5, None]
    assert dataset.notes[0].endswith("in the box the most: line 3.")


def test_two_subjects_at_once_are_one_group_and_no_copies(load):
    text = "path,label,start,end,box,person\na.mp4,walk,0,2,0 0 30 60,ann\n"
    dataset = load(text + "a.mp4,wave,0,2,60 0 30 60,bob\na.mp4,run,0.04,2,90 0 30 60,cy")
    grouping = find_groups(dataset, jobs=1, cache=False)
    assert grouping.groups == ["ann+bob+cy"] * 3
    assert (grouping.copies, grouping.same_footage) == ([], [[0, 1, 2]])
    assert dataset.notes == grouping.notes == []
    with pytest.raises(DatasetError, match="'wave' here and 'walk' on line 2"):
        load(text + "a.mp4,wave,0,2,0 0 30 60,ann")


def test_an_evaluations_predictions_keep_the_subjects_apart(load, run, video, tmp_path):
    rows = [
        f"a.mp4,{label},{n},{n + 0.4},{n},{x} 0 30 60,{n + 0.2},0 0 5 5%"
        for n in range(3)
        for label, x in (("walk", 0), ("wave", 60))
    ]
    dataset = load("\n".join(["path,label,start,end,group,box,peak,ignore", *rows]))
    quick = "--method", "growth", "--set", "size=32", "--jobs", 1
    run("evaluate", video.with_name("t.csv"), *quick, "--predictions", tmp_path / "p.csv")
    assert set(load_dataset(tmp_path / "p.csv").clips) == set(dataset.clips)


@pytest.mark.parametrize(("time", "boxed"), [(None, [1, 1, 1, 1]), (1.2, [0, 1, 0, 0])])
def test_a_report_draws_the_box_where_it_holds(video, time, boxed):
    frames = strip(Clip(video, box=(20, 20, 30, 40), box_time=time))
    edges = [Image.open(io.BytesIO(frame.jpeg)).getpixel((18, 40)) for frame in frames]
    assert [red - blue > 128 for red, _, blue in edges] == boxed
