import errno
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from kinetrace.recognizer import Recognizer
from kinetrace.video import write_video

BAD_VIDEOS = {
    "missing.mp4": lambda path: None,
    "empty.mp4": lambda path: path.touch(),
    "notes.txt": lambda path: path.write_text("Not a video.\n" * 200),
    "notes.mp4": lambda path: path.write_text("Not a video.\n" * 200),
    "still.mp4": lambda path: write_video(path, np.zeros((1, 64, 64, 3), np.uint8), fps=25),
}


@pytest.mark.parametrize("name", BAD_VIDEOS)
def test_a_bad_video_gets_one_line_and_no_output(run, model, tmp_path, name):
    video = tmp_path / name
    BAD_VIDEOS[name](video)
    out = tmp_path / "out"
    for command in (["predict", model], ["extract", "--features", "growth", "-o", out]):
        result = run(*command, video, status=1)
        [line] = result.stderr.splitlines()
        assert line.startswith(f"error: {video}: ")
        assert result.stdout == ""
    assert not out.exists()


def test_a_batch_goes_on_past_a_bad_video(run, model, clips, tmp_path):
    (clips / "rise" / "bob_rise.mp4").write_bytes(b"")
    predicted = run("predict", model, clips, status=3)
    extracted = run("extract", clips, "--features", "growth", "-o", tmp_path / "out", status=3)
    trained = run("train", clips, "-o", tmp_path / "m", status=3)
    for result in (predicted, extracted, trained):
        assert "bob_rise.mp4" in result.stderr
        assert "1 of 6" in result.stderr
    assert len(predicted.stdout.splitlines()) == len(list(tmp_path.glob("out/*/*.npz"))) == 5
    assert "only 5 of 6" in trained.stdout
    assert Recognizer.load(tmp_path / "m").describe()["clips_per_class"] == [2, 3]


def test_one_class(run, clips, tmp_path):
    for video in clips.glob("rise/*"):
        video.write_bytes(b"")
    [line] = run("train", clips, "-o", tmp_path / "m", status=1).output.splitlines()
    assert "fewer than two classes" in line
    shutil.rmtree(clips / "rise")
    for command in (["train", "-o", tmp_path / "m"], ["evaluate"]):
        [line] = run(*command, clips, status=1).output.splitlines()
        assert "only one class, 'slide'" in line
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("keep", [None, 0, 300])
def test_a_missing_or_damaged_model(run, model, clips, tmp_path, keep):
    damaged = tmp_path / "damaged"
    if keep is not None:
        damaged.write_bytes(model.read_bytes()[:keep])
    for command in (["predict", damaged, clips], ["info", damaged]):
        [line] = run(*command, status=1).output.splitlines()
        assert line.startswith(f"error: {damaged}: ")


def test_a_model_in_the_wrong_place(run, model, clips):
    video = clips / "rise" / "ann_rise.mp4"
    for rest in ([model], [video], []):
        assert "the model comes first" in run("predict", video, *rest, status=2).stderr
    for command in (["evaluate", model], ["evaluate", model, clips], ["train", model, "-o", "m"]):
        assert "that is a model" in run(*command, status=2).stderr


def test_a_model_never_replaces_a_table(run, clips, tmp_path, opened):
    table = tmp_path / "events.csv"
    table.write_text("path,label\n")
    assert "is not a model" in run("train", clips, "-o", table, status=1).stderr
    assert table.read_text() == "path,label\n"
    assert opened == []


def test_an_input_is_never_overwritten(run, clips, opened):
    table, video = clips / "clips.csv", clips / "rise" / "ann_rise.mp4"
    table.write_text("path,label\nrise/ann_rise.mp4,rise\nslide/ann_slide.mp4,slide\n")
    before = table.read_bytes(), video.read_bytes()
    assert "is an input" in run("train", table, "-o", video, status=1).stderr
    assert "is an input" in run("evaluate", table, "--predictions", table, status=1).stderr
    assert "cannot be written" in run("train", table, "-o", table / "m", status=1).stderr
    assert (table.read_bytes(), video.read_bytes()) == before
    assert opened == []


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 1, "No space left"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_failed_save_keeps_the_old_model(
    run, clips, model, tmp_path, monkeypatch, fault, status, cause
):
    def fail(descriptor):
        raise fault

    (tmp_path / "m").write_bytes(model.read_bytes())
    monkeypatch.setattr(os, "fsync", fail)
    [line] = run(
        "train", clips, "-o", tmp_path / "m", "--seed", 1, status=status
    ).output.splitlines()
    assert cause in line
    assert (tmp_path / "m").read_bytes() == model.read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"clips", "m"}


def test_a_terminated_demo_leaves_nothing(tmp_path):
    command = [sys.executable, "-m", "kinetrace", "demo", "--out", tmp_path, "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(tmp_path.rglob("*.mp4")):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        assert process.stderr.read() == ""
    assert process.returncode == 143
    assert list(tmp_path.iterdir()) == []


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "kinetrace", "info"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 141
    assert result.stderr == "error: the output was closed before the end\n"
