"""`evaluate --model`."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from kinetrace import Clip, Recognizer
from kinetrace.datasets import Dataset
from kinetrace.evaluation import evaluate_model, train
from kinetrace.video import write_video
from support.clips import BAR_ACTIONS, moving_bar

RELEASED = Path(__file__).parents[1] / "models"
ACTION = min(BAR_ACTIONS)


def scored(run, *arguments, status=0):
    return json.loads(run("evaluate", *arguments, "--json", "--jobs", 1, status=status).stdout)


def test_it_scores_what_predict_says_and_knows_its_clips_under_any_name(run, clips, model):
    first, second = BAR_ACTIONS
    (clips / first / f"ann_{first}.mp4").rename(clips / second / "moved.mp4")
    for name, width in (("bob_again", 12), ("dee_new", 13)):
        write_video(clips / first / f"{name}.mp4", moving_bar(first, width, 14), fps=25)
    found = scored(run, clips, "--model", model, "--groups", "^([a-z]+)")
    paths = [test["path"] for test in found["predictions"]]
    said = [answer.label for answer in Recognizer.load(model).set_params(jobs=1).recognize(paths)]
    assert [test["predicted"] for test in found["predictions"]] == said
    right = sum(Path(path).parent.name == label for path, label in zip(paths, said, strict=True))
    assert found["accuracy"] == right / 8 < 1
    assert found["overlap"]["trained_on"] is True
    assert len(found["overlap"]["seen"]) == 6
    assert [Path(path).stem for path in found["overlap"]["related"]] == ["bob_again"]


def test_the_text_and_the_report_say_so_too(run, clips, model, tmp_path):
    page = tmp_path / "page.html"
    text = run("evaluate", clips, "--model", model, "--whole", "--report", page, "-j", 1).stdout
    for output in (text, page.read_text()):
        assert "was trained on 6 of 6 clips" in output
        assert "over folds" not in output


def test_only_stretches_that_overlap_count_and_no_name_is_kept(clips, tmp_path):
    videos = sorted(clips.glob("*/*.mp4"))
    labels = [video.parent.name for video in videos]
    taught = Dataset([Clip(video, end=0.3) for video in videos], labels)
    train(taught, Recognizer("growth", jobs=1)).model.save(path := tmp_path / "model.ktm")
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert not [word for word in (b"ann_", b".mp4", bytes(tmp_path)) if word in content]

    copy = shutil.copy(videos[0], tmp_path / "copy.mp4")
    model = Recognizer.load(path).set_params(jobs=1)
    for start, seen in ((0.2, True), (0.3, False)):
        overlap = evaluate_model(Dataset([Clip(copy, start)], labels[:1]), model).overlap
        assert overlap.trained_on is seen


def test_a_released_model_cannot_tell(run, tmp_path):
    (tmp_path / "one.csv").write_text(f"path,label\n{RELEASED / 'run.mp4'},Run\n")
    command = tmp_path / "one.csv", "--model", RELEASED / "v1/motion.ktm"
    assert scored(run, *command)["overlap"] == {"trained_on": None, "seen": [], "related": []}
    assert "cannot be told" in run("evaluate", *command).stdout


def test_a_split_column_a_missing_clip_and_classes_that_the_model_lacks(run, clips, model):
    ann, bob, cy = sorted(clips.glob(f"{ACTION}/*.mp4"))
    label, table = ACTION, clips / "rows.csv"
    rows = f"{ann},{label},train\n{bob},{label},test\n{cy},fly,test\ngone.mp4,{label},test\n"
    table.write_text(f"path,label,split\n{rows}")
    found = scored(run, table, "--model", model, "--nearest", status=3)
    assert (found["accuracy"], len(found["left_out"]), found["never_found"]) == (0.5, 1, ["fly"])
    assert "no class fly, so 1 clip must count as wrong" in found["notes"][-1]
    table.write_text(f"path,label\n{cy},fly\n")
    assert "knows none" in run("evaluate", table, "--model", model, status=1).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--scan", "--scan needs --model"),
        ("--pause 0", "--pause needs --model and --scan"),
        ("MODEL --folds 3", "--folds is about training"),
        ("MODEL --method growth", "--method is about training"),
        ("MODEL --false-alarms 1", "--false-alarms needs --scan"),
        ("MODEL --scan --predictions p.csv", "does not go with --scan"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(run, original_clips, model, options, cause):
    words = [f"--model={model}" if word == "MODEL" else word for word in options.split()]
    assert cause in run("evaluate", original_clips, *words, status=1).stderr
