"""A URL given where a file is wanted. None of these addresses is ever contacted."""

import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import kinetrace as kt
from kinetrace import datasets, drawing, features, report, video

SECRET = "hunter2"
URLS = [
    f"rtsp://ann:{SECRET}@127.0.0.1:9/a",
    f"HTTP://ann:a b/{SECRET}@127.0.0.1:9/a.mp4",
    f"https://127.0.0.1:9/a.png?token={SECRET}{'x' * 300}",
    f"rtsp//ann:{SECRET}@127.0.0.1:9/a",
    f"ann:{SECRET}@127.0.0.1:9/a",
]
FRAMES = np.zeros((3, 32, 32), np.uint8)
READERS = [
    *(kt.read_frames, kt.iter_frames, video.iter_timed_frames, video.load_grey, video.probe),
    *(kt.median_background, kt.foreground, kt.growth_patterns, kt.iter_growth),
    *(kt.estimate_motion, kt.iter_motion, kt.encode_features),
    *(kt.stream_motion, kt.stream_features, kt.iter_stream_features),
    *(kt.reference.median_background, kt.reference.foreground, kt.reference.estimate_motion),
    *(drawing.contact_sheet, drawing.iter_panels),
]


def assert_hidden(call, *arguments, **options):
    with pytest.raises(kt.KinetraceError) as caught:
        list(call(*arguments, **options))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    error = caught.value
    while error:  # also those that a traceback leaves out
        assert SECRET not in repr(error) + str(error)
        error = error.__cause__ or error.__context__


@pytest.mark.parametrize("url", URLS, ids=range(len(URLS)))
def test_no_function_repeats_a_password(url, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained = kt.Recognizer.load(model).set_params(jobs=1)
    for name in (url, Path(url), kt.Clip(url, 1, 2)):
        for read in READERS:
            assert_hidden(read, name)
        for batch in (
            trained.predict,
            trained.recognize,
            features.MotionPhases(jobs=1).fit_transform,
        ):
            assert_hidden(batch, [name])
        assert_hidden(kt.Recognizer(jobs=1).fit, [name, name], ["a", "b"])
        assert_hidden(drawing.save_panels, name, "out.png")
        [error] = trained.model_.predict_each([name], jobs=1, cache=True, cluster=None)
        assert "only scan reads a URL" in str(error) or not url.startswith("rtsp://")
        assert SECRET not in repr(error) + repr(kt.Clip(url))
    for name in (url, Path(url)):
        assert_hidden(kt.Clip, name, -1)
        assert_hidden(kt.Recognizer.load, name)
        assert_hidden(kt.scan, name, FRAMES)
        assert_hidden(datasets.official_split, datasets.Dataset([], []), name)
        assert_hidden(trained.save, name)
        assert_hidden(kt.Recognizer(cache=name).fit, [FRAMES[:2]] * 2, ["a", "b"])
        assert_hidden(features.PretrainedFeatures(encoder=name).fit, [FRAMES])
        assert_hidden(video.write_video, name, FRAMES, fps=25)
        assert_hidden(drawing.save_panels, FRAMES, name)
        assert_hidden(kt.encode_features, FRAMES, bitstream=name)
        assert_hidden(report.ClipFolder, name, None)
        for output in ("output", "report", "clips"):
            assert_hidden(report.ScanOutputs, name, **{output: name})
    assert_hidden(kt.scan, None, Path(url))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("url", URLS, ids=range(len(URLS)))
def test_no_command_repeats_a_password(url, run, model, original_clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip = original_clips / "rise/ann_rise.mp4"
    for command in [
        ("train", url, "-o", "m"),
        ("train", original_clips, "-o", url),
        ("evaluate", url),
        ("evaluate", original_clips, "--splits", url),
        ("evaluate", original_clips, "--predictions", url),
        ("predict", model, url),
        ("extract", url, "--features", "motion", "-o", "out"),
        ("extract", clip, "--features", "motion", "-o", url),
        ("show", url, "-o", "out.png"),
        ("scan", clip, "-o", url),
        ("scan", clip, "--clips", url),
        ("demo", "--out", url),
        ("info", url),
    ]:
        monkeypatch.setattr(sys, "argv", ["kinetrace", *map(str, command)])
        assert SECRET not in run(*command, status=1).output
    assert list(tmp_path.iterdir()) == []


def test_a_url_in_any_other_argument_is_hidden_too():
    for url in (URLS[0], URLS[-1]):
        assert_hidden(kt.read_frames, "a.mp4", color=url)
    assert_hidden(kt.Recognizer(URLS[0]).fit, [FRAMES, FRAMES], ["a", "b"])


@pytest.mark.parametrize("name", ["12:30@door.mp4", "key=3/a?b.mp4", "rtsp:/ann:x@cam/a.mp4"])
def test_a_file_with_a_name_like_a_url_is_a_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    video.write_video(name, FRAMES, fps=25)
    assert kt.read_frames(name).shape == FRAMES.shape
