import csv
import json
import shutil

import numpy as np
import pytest

from kinetrace.datasets import Dataset, load_dataset
from kinetrace.evaluation import ClipResult, Evaluation, FoldScore, evaluate
from kinetrace.evaluation.scores import class_aucs
from kinetrace.recognizer import Recognizer


def test_growth_recognises_unseen_weizmann_people(run, data):
    result = json.loads(run("evaluate", data / "weizmann", "--method", "growth", "--json").stdout)
    assert [fold["test_clips"] for fold in result["folds"]] == [10] * 9
    assert all(f"/{p['fold']}_" in p["path"] for p in result["predictions"])
    assert result["accuracy"] >= 0.95


def test_text_states_the_split_and_every_table(run, clips):
    (clips / "rise").rename(clips / "[red]up\x1b")
    text = run("evaluate", clips).stdout
    for part in ("Leave one group out", "ann, bob, cy", "Precision", "Confusion", "[red]up\\x1b"):
        assert part in text
    assert "Accuracy: 100.0%" in text
    assert "seed 7" in run("evaluate", clips, "--random-splits", "--seed", 7).stdout


def test_scores_against_figures_worked_by_hand():
    outcomes = ["aa", "aa", "ab", "bb", "cb"]
    predictions = [
        ClipResult(None, "", fold, true, said, 1.0)
        for fold, (true, said) in zip("11112", outcomes, strict=True)
    ]
    folds = [FoldScore("1", 0.75, 1, 4), FoldScore("2", 0.0, 4, 1)]
    result = Evaluation("growth", "", ["a", "b", "c"], folds, predictions, [], [])
    assert result.accuracy == 0.375
    assert result.confusion.tolist() == [[2, 1, 0], [0, 1, 0], [0, 1, 0]]
    np.testing.assert_allclose(
        [(s.precision, s.recall, s.f1, s.support) for s in result.per_class.values()],
        [(1, 2 / 3, 0.8, 3), (1 / 3, 1, 0.5, 1), (0, 0, 0, 1)],
    )
    assert result.balanced_accuracy == pytest.approx(5 / 9)
    assert result.fold_balanced_accuracies == pytest.approx([5 / 6, 0])
    assert (result.largest_class, result.largest_class_accuracy) == ("a", 0.375)
    assert result.never_found == ["c"]


def test_auc_against_pairs_counted_by_hand():
    probabilities = np.array([[6, 3, 1], [3, 5, 2], [4, 5, 1], [1, 8, 1]]) / 10
    assert class_aucs("abc", list("aabb"), probabilities) == {"a": 3 / 4, "b": 3.5 / 4}
    assert class_aucs("abc", list("aaaa"), probabilities) == {}


def test_a_model_that_never_names_a_class_is_not_flattered(run, clips, monkeypatch):
    for person in ("bob", "cy"):
        for take in (2, 3):
            shutil.copy(
                clips / f"slide/{person}_slide.mp4", clips / f"slide/{person}_slide_{take}.mp4"
            )

    def always_slide(self, records):
        return np.tile([0.25, 0.75], (len(records), 1))

    monkeypatch.setattr(Recognizer, "predict_proba", always_slide)
    options = clips, "--method", "growth", "--groups", "^([a-z]+)_", "--jobs", 1
    *_, accuracy, baseline, auc, closing = run("evaluate", *options).stdout.splitlines()
    assert accuracy.startswith("Accuracy: 66.7%")
    assert "slide, has an accuracy of 66.7%" in baseline
    assert auc.startswith("AUC: 0.500")
    assert closing.startswith("Balanced accuracy: 50.0%")
    assert closing.endswith("Never found: rise")
    found = json.loads(run("evaluate", *options, "--json").stdout)
    assert (found["balanced_accuracy"], found["auc"], found["never_found"]) == (0.5, 0.5, ["rise"])
    assert found["largest_class_accuracy"] == pytest.approx(2 / 3)


def test_auc_follows_the_classes_where_a_fold_lacks_one(clips):
    dataset = load_dataset(clips)
    only_ann = ["a" if c.path.stem == "ann_rise" else c.path.parent.name for c in dataset.clips]
    dataset = Dataset(dataset.clips, only_ann, [c.path.stem.split("_")[0] for c in dataset.clips])
    result = evaluate(dataset, Recognizer("growth", jobs=1))
    assert result.class_aucs["slide"] == 1
    assert result.class_aucs["a"] < 0.5


def test_predictions_open_in_excel_and_as_a_dataset(run, clips, tmp_path, monkeypatch):
    (clips / "rise").rename(clips / "Straße")
    (clips / "slide").rename(clips / "=1+1")
    monkeypatch.chdir(clips.parent)
    table = tmp_path / "elsewhere" / "p.csv"
    run("evaluate", clips.name, "--groups", "^([a-z]+)_", "--predictions", table, "--jobs", 1)
    assert table.read_bytes().startswith(b"\xef\xbb\xbfpath,")
    found = load_dataset(table)
    paths = [clip.path for clip in found.clips]
    assert sorted(paths) == sorted(clips.glob("*/*.mp4"))
    assert found.labels == [path.parent.name for path in paths]
    assert found.groups == [path.name.split("_")[0] for path in paths]


def test_each_fold_is_fitted_on_the_other_people(clips, monkeypatch):
    fitted = []
    real_fit = Recognizer.fit

    def fit(self, videos, labels, groups, **options):
        fitted.append(set(groups))
        return real_fit(self, videos, labels, groups, **options)

    monkeypatch.setattr(Recognizer, "fit", fit)
    evaluate(clips, Recognizer(jobs=1))
    assert fitted == [{"bob", "cy"}, {"ann", "cy"}, {"ann", "bob"}]


def test_importances_are_the_mean_over_folds(clips, monkeypatch):
    by_fold = iter([{"a": 1.0}, {"b": 0.75, "a": 0.25}, {"b": 1.0}])
    monkeypatch.setattr(Recognizer, "importances", lambda self: next(by_fold))
    found = evaluate(clips, Recognizer("growth", jobs=1)).to_dict()["importances"]
    assert list(found.items()) == [("b", 1.75 / 3), ("a", 1.25 / 3)]


def test_a_clip_is_not_decoded_for_each_fold_or_with_a_warm_cache(run, clips, opened, cache_dir):
    def predictions(*options):
        output = run("evaluate", clips, "--json", "--jobs", 1, *options).stdout
        return json.loads(output)["predictions"]

    uncached = predictions("--no-cache")
    assert len(opened) == 18  # for its fingerprint, its size and its features
    assert not any(cache_dir.iterdir())
    cold = predictions()
    opened.clear()
    assert predictions() == cold == uncached
    assert len(opened) == 6  # only for the size of its first frame


def test_official_splits(run, clips, tmp_path):
    for action in ("rise", "slide"):
        lines = f"ann_{action}.avi 1\nbob_{action}.avi 2\ncy_{action}.avi 0\n"
        (tmp_path / f"{action}_test_split1.txt").write_text(lines)
    result = json.loads(run("evaluate", clips, "--splits", tmp_path, "--json").stdout)
    assert [(f["train_clips"], f["test_clips"]) for f in result["folds"]] == [(2, 2)]
    assert {p["group"] for p in result["predictions"]} == {"bob"}


def test_a_bad_clip_is_counted_and_names_stay_text(run, clips, tmp_path):
    (clips / "rise").rename(clips / "=1+1")
    (clips / "slide" / "cy_slide.mp4").write_bytes(b"")
    run_result = run("evaluate", clips, "--json", "--predictions", tmp_path / "p.csv", status=3)
    assert "cy_slide.mp4" in run_result.stderr
    assert "1 of 6" in run_result.stderr
    result = json.loads(run_result.stdout)
    assert (len(result["predictions"]), len(result["left_out"])) == (5, 1)
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert {row["label"] for row in rows} == {"'=1+1", "slide"}
    assert [bool(row["cause"]) for row in rows] == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "magic"], "growth"),
        (["--folds", "few"], "a number or 'each'"),
        (["--folds", 1], "from 2 up"),
        (["--groups", "^(ann|bob)"], "cy_rise.mp4"),
        (["--splits", "nowhere"], "not a folder"),
        (["--splits", ".", "--folds", 2], "split files fix the folds"),
        (["--random-splits", "--groups", "(.)"], "one or the other"),
        (["--predictions", "."], "cannot be written"),
        (["--report", "."], "cannot be written"),
        (["--report", "x", "--predictions", "./x"], "the same file"),
    ],
)
def test_bad_options_are_refused_before_any_work(run, clips, opened, options, cause):
    [line] = run("evaluate", clips, *options, status=1).output.splitlines()
    assert cause in line
    assert opened == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--folds", 4], "4 folds from 3 groups"),
        (["--groups", "(mp4)"], "one group"),
        (["--groups", "_(.*)"], "fewer than two classes"),
    ],
)
def test_impossible_folds_are_refused_before_any_features(run, clips, opened, options, cause):
    [line] = run("evaluate", clips, *options, status=1).output.splitlines()
    assert cause in line
    assert len(opened) == 6  # for the fingerprints, as the groups depend on the copies
