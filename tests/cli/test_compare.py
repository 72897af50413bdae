import csv
import json
import math
import os

import numpy as np
import pytest

from kinetrace.cli.arguments import parse_settings
from kinetrace.errors import VideoError
from kinetrace.evaluation import ClipResult, Comparison, Evaluation, FoldScore, compare, peak_memory
from kinetrace.evaluation.comparison import in_new_process, paired_t_test
from kinetrace.recognizer import Recognizer
from kinetrace.video import write_video


def test_t_test_against_figures_worked_by_hand():
    # The gaps are 0.1, 0.2 and 0.3, and Student's distribution has a closed form for three pairs.
    better, worse, t = [0.6, 0.9, 0.7], [0.5, 0.7, 0.4], 2 * math.sqrt(3)
    p = 0.5 - t / (2 * math.sqrt(2 + t * t))
    test = paired_t_test(better, worse)
    assert (test.difference, test.t, test.p) == pytest.approx((0.2, t, p))
    assert paired_t_test(worse, better).p == pytest.approx(1 - p)
    assert "two folds" in paired_t_test([1], [0]).cause
    assert paired_t_test([0.3, 0.8], [0.2, 0.7]).p is None


def test_ignoring_a_rare_class_does_not_win_a_comparison():
    def tested(answers):
        folds = [FoldScore(name, np.mean(np.equal(truth, list(answers))), 9, 9) for name in "12"]
        pairs = list(zip(truth, answers, strict=True))
        tests = [ClipResult(None, "", fold.name, *pair, 1.0) for fold in folds for pair in pairs]
        return Evaluation("", "", ["a", "b"], folds, tests, [], [])

    truth = list("aaaaaaaab")
    finding, ignoring = tested("aaaaaabbb"), tested("aaaaaaaaa")
    assert ignoring.accuracy > finding.accuracy
    assert Comparison([finding, ignoring]).t_tests[0].difference == 0.5 - 0.875


def test_methods_share_folds_and_clips_but_not_memory(clips):
    write_video(clips / "rise" / "cy_short.mp4", np.zeros((3, 80, 80, 3), np.uint8), fps=25)
    models = [
        Recognizer("growth", settings={"size": 80, "fps": fps}, jobs=1) for fps in (None, 6)
    ]  # At 6 frames a second, the short clip has only one.
    assert np.ones(600 << 20, np.uint8).all()
    steps = []
    result = compare(clips, models, progress=lambda stage, _: lambda: steps.append(stage))
    for evaluation in result.evaluations:
        assert [lost.clip.path.name for lost in evaluation.left_out] == ["cy_short.mp4"]
        assert [(f.train_clips, f.test_clips) for f in evaluation.folds] == [(4, 2)] * 3
        assert 20 << 20 < evaluation.peak_memory_bytes < 600 << 20 < peak_memory()
    assert steps.count("growth: Testing folds") == 6
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert [test["baseline"] for test in found["t_tests"]] == ["growth"]
    assert "3 folds" in found["notes"][-1]


def test_the_command_compares_and_gives_each_method_its_settings(run, clips, tmp_path, cache_dir):
    options = [
        "--method",
        "growth,hevc",
        "--set",
        "size=64",
        "--set",
        "qp=30",
        "--no-cache",
        "--jobs",
        "1",
    ]
    text = run("evaluate", clips, *options, "--predictions", tmp_path / "p.csv").stdout
    for part in (
        "Balanced accuracy",
        "AUC",
        "largest class",
        "Train s",
        "Peak MiB",
        "Better than growth?",
        "one-tailed",
    ):
        assert part in text
    rows = csv.DictReader((tmp_path / "p.csv").read_text().splitlines())
    assert [row["method"] for row in rows] == ["growth"] * 6 + ["hevc"] * 6
    assert not any(cache_dir.iterdir())


def test_a_process_that_fails_or_dies_is_an_error():
    def fail(progress):
        raise VideoError("no good")

    with pytest.raises(VideoError, match="no good"):
        in_new_process(fail, None, "it")
    with pytest.raises(ChildProcessError, match="running it died"):
        in_new_process(lambda _: os._exit(1), None, "it")


def test_settings_are_parsed_and_reach_the_model(run, clips, tmp_path):
    typed = ["size=64", "alpha=1e-3", "fps=None", "channels=flow", "a=1, 2", "encoder=1,2"]
    assert list(parse_settings(typed).values()) == [64, 0.001, None, ["flow"], [1, 2], "1,2"]
    path = tmp_path / "m.ktm"
    run("train", clips, "-o", path, "--set", "size=64", "--set", "channels=flow,growth")
    settings = Recognizer.load(path).describe()["feature_settings"]
    assert (settings["size"], settings["channels"]) == (64, ["flow", "growth"])
    assert "no --encoder" in run("predict", path, clips, "--encoder", "x", status=1).output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--set size", "NAME=VALUE"),
        ("--set size=64 --set size=32", "twice"),
        ("--set colour=3", "no setting 'colour'"),
        ("--set size=big", "size"),
        ("--method growth --method hevc --set qp=99", "qp"),
        ("--method growth,magic", "unknown method 'magic'"),
    ],
)
def test_bad_settings_are_refused_before_any_work(run, clips, opened, options, cause):
    [line] = run("evaluate", clips, *options.split(), status=1).output.splitlines()
    assert cause in line
    assert opened == []
