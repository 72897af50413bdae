"""`train` on several datasets, and `predict` and `extract` on a table's rows."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from kinetrace.video import write_video
from support.clips import moving_bar


@pytest.fixture
def day(tmp_path, monkeypatch):
    """At 25 frames a second: a slide until 0.56 s, stillness, and a rise from 2.56 s."""
    monkeypatch.chdir(tmp_path)
    slide, rise = moving_bar("slide", 9, 14), moving_bar("rise", 9, 14)
    frames = np.concatenate([slide, *[slide[-1:]] * 50, rise])
    write_video("day.mp4", np.stack([frames] * 3, axis=-1), fps=25)
    Path("rows.csv").write_text("path,start,end,box\nday.mp4,0,0.56,\nday.mp4,2.56,,1 2 60 40\n")


def test_the_advice_for_one_class_works(run, clips, day):
    shutil.rmtree(clips / "rise")
    clips.rename("my clips")
    refusal = run("train", "my clips", "-o", "m.ktm", status=1).stderr
    scan, move, train = map(shlex.split, refusal.partition("day.mp4: ")[2].split("&&"))
    run(*scan[1:])
    Path(move[1]).rename(move[2])
    assert "2 classes (ordinary, slide)" in run(*train[1:]).stdout


def test_predict_names_each_row(run, model, day):
    lines = run("predict", model, "rows.csv", "--nearest", "--json").stdout.splitlines()
    assert [json.loads(line) | {"score": 1} for line in lines] == [
        {"path": "day.mp4", "start": 0, "end": 0.56, "label": "slide", "score": 1},
        {"path": "day.mp4", "start": 2.56, "box": [1, 2, 60, 40], "label": "rise", "score": 1},
    ]
    assert run("predict", model, "rows.csv").stdout.startswith("day.mp4 (0-0.56 s)\t")


def test_extract_writes_a_file_for_each_row(run, day):
    run("extract", "rows.csv", "day.mp4", "--features", "growth", "-o", "out")
    lengths = {file.name: len(np.load(file)["times"]) for file in Path("out").iterdir()}
    assert lengths == {"day_0-0.56s.npz": 13, "day_2.56-s_box1,2,60,40.npz": 13, "day.npz": 77}
