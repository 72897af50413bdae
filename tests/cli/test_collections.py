"""Odd names, litter, namesakes and a damaged clip, through each command that takes them."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from kinetrace import read_frames
from support.clips import packet_spans, write_clip

NAMES = [
    "-a b é!#&()+;@[0-9]%20.MP4",
    "e\u0301 %d %03d *?.mp4",
    "concat:x.mp4",
    "pipe:0.Mp4",
    "file:x.mp4",
    "subfile,,start,0.mp4",
]
LITTER = ["._x.avi", ".DS_Store", "Thumbs.db", "notes.txt"]
QUICK = ["--jobs", "1", "--method", "growth", "--set", "size=64"]


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def odd(clips, tmp_path, monkeypatch):
    """Each clip's copy under an odd name, in the working folder."""
    monkeypatch.chdir(tmp_path)
    copies = dict(zip(NAMES, sorted(clips.glob("*/*.mp4")), strict=True))
    for name, video in copies.items():
        shutil.copy(video, name)
    return copies


def test_a_name_is_only_a_name(run, model, odd):
    def outputs(videos, folder):
        common = ["--jobs", "1", "--no-cache", "--"]
        predicted = lines(run("predict", model, "--json", *common, *videos))
        written = run("extract", "--features", "growth", "-o", folder, *common, *videos).stdout
        scans = [
            lines(run("scan", "--json", "--whole", "--min-duration=0", "--", v)) for v in videos
        ]
        return (
            [(line["label"], line["score"]) for line in predicted],
            [Path(line.split("\t")[1]).read_bytes() for line in written.splitlines()],
            [[event | {"id": "", "source": ""} for event in events] for events in scans],
        )

    found = outputs(list(odd), "odd")
    assert found == outputs(list(odd.values()), "plain")
    assert all(map(all, found))
    assert {path.name for path in Path("odd").iterdir()} == {f"{name[:-4]}.npz" for name in odd}


def test_show_takes_odd_names_in_and_out(run, odd):
    run("show", "-o", "concat:%03d.png", "--", NAMES[0])
    assert Path("concat:%03d.png").read_bytes().startswith(b"\x89PNG")


def test_odd_names_and_litter_train_the_same_model(run, clips, odd):
    run("train", clips, "-o", "plain.ktm", "--groups", r"^(.)", *QUICK)
    with Path("odd.csv").open("w", encoding="utf-8") as file:
        rows = [(name, video.parent.name, video.name[0]) for name, video in odd.items()]
        csv.writer(file, delimiter=";").writerows([("Path", "Label", "Group"), *rows])
    run("train", "odd.csv", "-o", "listed.ktm", *QUICK)
    for name, video in odd.items():
        video.rename(video.with_name(video.name[0] + name))
    for name in LITTER:
        (clips / "rise" / name).write_bytes(b"\0\5\x16\7")
    assert "notes.txt" in run("train", clips, "-o", "odd.ktm", "--groups", "^(.)", *QUICK).stderr
    assert len({path.read_bytes() for path in Path().glob("*.ktm")}) == 1
    assert len(lines(run("evaluate", clips, "--json", *QUICK))[0]["predictions"]) == 6


def test_a_truncated_clip_is_named_and_counted_by_every_command(run, model, clips, tmp_path):
    whole = clips / "rise" / "bob_rise.mp4"
    cut = write_clip(whole.with_suffix(".avi"), read_frames(whole), codec="mjpeg", full_range=True)
    whole.unlink()
    cut.write_bytes(cut.read_bytes()[: packet_spans(cut)[9][0] + 20])
    results = [
        run("predict", model, clips, "--jobs", "1", status=3),
        run("extract", clips, "--features", "growth", "-o", tmp_path / "out", status=3),
        run("train", clips, "-o", tmp_path / "m", *QUICK, status=3),
        run("evaluate", clips, "--json", *QUICK, status=3),
    ]
    [evaluation] = lines(results[-1])
    [lost] = evaluation["left_out"]
    assert (lost["path"], len(evaluation["predictions"])) == (str(cut), 5)
    assert any(word in lost["cause"].removeprefix(str(cut)) for word in ("truncated", "damaged"))
    for result in results:
        assert f"error: {lost['cause']}\n" in result.stderr
        assert "1 of 6 clips" in result.stderr
    assert "bob_rise.avi" in run("scan", cut, status=3).stderr


@pytest.mark.parametrize(
    "names",
    [
        ["a/x.mp4", "b/x.mp4"],
        ["a/x.mp4", "a/x.mov"],
        ["a/x.mp4", "b/X.MP4"],
        ["a/é.mp4", "b/e\u0301.mp4"],
        ["a/x.mp4", "a/x.mov", "a/x.mp4.avi"],
    ],
)
def test_namesakes_keep_their_own_features(run, clips, tmp_path, names):
    def extracted(folder, *arguments):
        options = ["--features", "growth", "--jobs", "1", "-o", tmp_path / folder]
        printed = run("extract", *arguments, *options).stdout.splitlines()
        return [Path(line.split("\t")[1]) for line in printed]

    def contents(paths):
        return [path.read_bytes() for path in paths]

    sources, videos = sorted(clips.glob("*/*.mp4"))[: len(names)], [tmp_path / n for n in names]
    for source, video in zip(sources, videos, strict=True):
        video.parent.mkdir(exist_ok=True)
        shutil.copy(source, video)
    expected = contents(extracted("plain", *sources, "--no-cache"))
    assert len(set(expected)) == len(names)
    assert contents(extracted("together", *videos)) == expected
    assert contents([extracted("apart", video)[0] for video in videos]) == expected
