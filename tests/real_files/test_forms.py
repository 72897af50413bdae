"""Every form gives the scene that went in, and the results of a clean file of the same frames."""

import csv
import json
import shutil
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinetrace
from kinetrace import VideoError, load_dataset, read_frames
from kinetrace.cli.terminal import PARTLY_FAILED
from kinetrace.video import load_grey
from kinetrace.video.footage import open_footage
from real_files.forms import FORMS, MOVES, SIDE, corner, scene
from support.clips import assert_close, write_clip

ACTIONS = {form.name: list(MOVES)[number % 2] for number, form in enumerate(FORMS)}
SMALL = ("--set", "size=48")
each_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)


def place(form):
    return Path("real", ACTIONS[form.name], form.name)


def twin(form):
    return Path("clean", ACTIONS[form.name], f"{Path(form.name).stem}.mkv")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two datasets: the forms, and their frames in lossless grey."""
    root = tmp_path_factory.mktemp("forms")
    for form in FORMS:
        real, clean = root / place(form), root / twin(form)
        for path in (real, clean):
            path.parent.mkdir(parents=True, exist_ok=True)
        form.write(real, scene(ACTIONS[form.name], form.size))
        lossless = {"codec": "ffv1", "pix_fmt": "gray", "full_range": True}
        write_clip(clean, read_frames(real), stamps=form.stamps, **lossless)
    for litter in ("._plain.mp4", ".DS_Store", "Thumbs.db", "notes.txt"):
        (root / "real" / "slide" / litter).write_text("not a video")
    return root


@pytest.fixture(autouse=True)
def in_root(root, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setenv("KINETRACE_CACHE", str(root / "cache"))


def assert_square_moves(field, action):
    """By the blocks that lie wholly within the square."""
    inside = []
    for t in range(1, 14):
        x, y = corner(action, t)
        blocks = np.s_[t, -(-y // 8) : (y + SIDE) // 8, -(-x // 8) : (x + SIDE) // 8]
        inside += list(field.vectors[blocks][field.valid[blocks]])
    assert len(inside) >= 8
    assert_allclose(np.median(inside, axis=0), MOVES[action], atol=0.3)


@each_form
def test_frames_and_times(form, monkeypatch):
    source = scene(ACTIONS[form.name], form.size)
    monkeypatch.chdir(place(form).parent)
    frames, times = load_grey(form.name)
    assert_close(frames, source)
    assert_allclose(times, form.stamps / 25)
    assert_close(read_frames(form.name, color="rgb"), np.stack([source] * 3, axis=-1), 3)
    assert_array_equal(list(kinetrace.iter_frames(form.name)), frames)
    assert_array_equal(read_frames(form.name, start=times[12], end=times[16]), frames[12:16])
    with open_footage(form.name, keep=True) as footage:
        seen = list(filter(None, footage))
        assert_array_equal([frame.pixels() for frame in seen], frames)
        assert_allclose([frame.time for frame in seen], times)
        assert_array_equal([f.pixels() for f in footage.excerpt(times[12], 9)], frames[12:])
        assert not footage.losses


@each_form
def test_features(form):
    path, action = place(form), ACTIONS[form.name]
    frames = read_frames(path)
    for function in (kinetrace.median_background, kinetrace.foreground, kinetrace.growth_patterns):
        assert_array_equal(function(path), function(frames))
    assert_array_equal(list(kinetrace.iter_growth(path)), list(kinetrace.iter_growth(frames)))
    field = kinetrace.estimate_motion(path)
    assert_array_equal(field.vectors, kinetrace.estimate_motion(frames).vectors)
    assert_square_moves(field, action)
    coded = [kinetrace.encode_features(video, preset="ultrafast") for video in (path, frames)]
    assert_array_equal(coded[0].variables, coded[1].variables)
    assert_allclose([field.times, coded[0].times], [form.stamps / 25] * 2)


@each_form
def test_what_the_file_stores(form):
    readers = {"vectors": kinetrace.stream_motion, "syntax": kinetrace.stream_features}
    for kind, read in readers.items():
        if form.stored not in (kind, "syntax"):
            with pytest.raises(VideoError, match=r"takes? any video"):
                read(place(form))
            continue
        result = read(place(form))
        field = result.motion if kind == "syntax" else result
        assert (field.frame_size, field.losses) == (form.size, ())
        assert_allclose(field.times, form.stamps / 25)
        assert_square_moves(field, ACTIONS[form.name])


@pytest.fixture
def model(run):
    if not Path("real.ktm").exists():
        run("train", "real", "-o", "real.ktm", "--method", "growth", *SMALL, "--jobs", 1)
    return "real.ktm"


def by_name(result):
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    return {Path(row.pop("path")).stem: row for row in rows}


def test_train_and_predict(run, model):
    run("train", "clean", "-o", "clean.ktm", "--method", "growth", *SMALL, "--jobs", 1)
    real, clean = (
        by_name(run("predict", f"{name}.ktm", name, "--json", "--nearest", "--jobs", 1))
        for name in ("real", "clean")
    )
    assert len(real) == len(FORMS)
    for name, action in ACTIONS.items():
        answer, wanted = real[Path(name).stem], clean[Path(name).stem]
        assert answer == {"label": action, "score": pytest.approx(wanted["score"], abs=1e-4)}


def test_evaluate(run):
    """The forms are copies of two scenes, so only a stated split can part them."""
    rows = [f'"{twin(form)}",{ACTIONS[form.name]},train' for form in FORMS]
    rows += [f'"{place(form)}",{ACTIONS[form.name]},test' for form in FORMS]
    Path("split.csv").write_text("\n".join(["path,label,split", *rows]))
    options = ("--method", "growth", *SMALL, "--jobs", 1)
    result = json.loads(run("evaluate", "split.csv", *options, "--json").stdout)
    assert "Copies are on both sides" in " ".join(result["notes"])
    assert result["accuracy"] == 1
    assert (len(result["predictions"]), result["left_out"]) == (len(FORMS), [])


def test_extract(run):
    for name in ("real", "clean"):
        run("extract", name, "--features", "growth", "-o", f"{name} features", "--jobs", 1)
    for form in FORMS:
        name = twin(form).relative_to("clean").with_suffix(".npz")
        with np.load("real features" / name) as real, np.load("clean features" / name) as clean:
            assert real["times"].shape == (len(form.stamps) - 1,)
            for key in clean:
                assert_array_equal(real[key], clean[key], f"{form.name}: {key}")


@each_form
def test_show_and_scan(form, run, model, tmp_path):
    sheets, events = [], []
    for path in (place(form), twin(form)):
        sheet = tmp_path / f"{path.parts[0]}.png"
        run("show", path, "-o", sheet, "--rows", 1, "--panels", "mask", *SMALL, "--jobs", 1)
        sheets.append(sheet.read_bytes())
        lines = run("scan", model, path, "--json", "--nearest").stdout.splitlines()
        [event] = map(json.loads, lines)
        events.append([event[key] for key in ("start", "end", "label", "score")])
    assert sheets[0] == sheets[1]
    assert events[0] == events[1]
    assert events[0][2] == ACTIONS[form.name]


def test_a_batch_names_what_is_cut_and_goes_on(run, model, tmp_path):
    clips = shutil.copytree("real", tmp_path / "clips")
    cut = [clips / ACTIONS[name] / name for name in ("web.webm", "new size hevc.hevc", "pngs")]
    for file in (*cut[:2], cut[2] / "10.png"):
        file.write_bytes(file.read_bytes()[:-9])
    learning = ("--method", "growth", *SMALL)
    # The forms are copies of each other, so only a split that is given can part them.
    listed = load_dataset(clips)
    with (tmp_path / "split.csv").open("w", newline="") as table:
        rows = zip((clip.path for clip in listed.clips), listed.labels, cycle(("train", "test")))
        csv.writer(table).writerows([("path", "label", "split"), *rows])
    for command in (
        ("predict", model, clips),
        ("extract", clips, "--features", "growth", "-o", tmp_path / "out"),
        ("train", clips, "-o", tmp_path / "model.ktm", *learning),
        ("evaluate", tmp_path / "split.csv", *learning, "--json"),
    ):
        result = run(*command, "--jobs", 1, status=PARTLY_FAILED)
        named = [line for line in result.stderr.splitlines() if "truncated" in line]
        assert all(any(str(path) in line for line in named) for path in cut)
        if command[0] in ("predict", "extract"):
            assert len(result.stdout.splitlines()) == len(FORMS) - 3
    assert len(json.loads(result.stdout)["left_out"]) == 3
