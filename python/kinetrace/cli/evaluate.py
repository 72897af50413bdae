"""`kinetrace evaluate`, and the tables that it prints."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from kinetrace.cli import options
from kinetrace.cli.arguments import comma_list, parse_settings, share_settings
from kinetrace.cli.terminal import finish_batch, progress_bars, say, say_notes, say_table, warn
from kinetrace.errors import InputError
from kinetrace.files import BOM, CheckedRows, Kind, check_apart, check_output, write_output
from kinetrace.report import write_report
from kinetrace.text import csv_line, some

if TYPE_CHECKING:
    from kinetrace.evaluation import Comparison, Evaluation, TTest


def evaluate(
    source: options.DatasetPath,
    methods: options.Methods = None,
    whole: options.Whole = False,
    groups: options.Groups = None,
    columns: options.Columns = None,
    fps: options.Fps = None,
    folds: Annotated[
        str | None,
        Option(
            metavar="N|each",
            help="How many folds, or `each` for a fold for each group. "
            "Default: `each` for up to ten groups, otherwise 5.",
        ),
    ] = None,
    splits: Annotated[
        Path | None, Option(metavar="DIR", help="Use the HMDB, JHMDB or UCF-101 split files here.")
    ] = None,
    random_splits: Annotated[
        bool,
        Option(
            "--random-splits", help="Shuffle clips into folds, though one person is on both sides."
        ),
    ] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each clip's prediction here.")
    ] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    assignments: options.Settings = None,
    recipe: options.Recipe = None,
    encoder: options.Encoder = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    no_cache: options.NoCache = False,
    cluster: options.Cluster = None,
) -> None:
    """Measure accuracy on people that training did not see.

    It trains a model for each fold, and saves none. Repeat --method to compare methods.
    """
    from kinetrace import evaluation
    from kinetrace.recognizer import DEFAULT_METHOD

    settings = parse_settings(assignments or (), recipe=recipe, encoder=encoder)
    names = [name for text in methods or [DEFAULT_METHOD] for name in comma_list(text) or [text]]
    recognizers = [
        options.new_recognizer(name, jobs, seed, not no_cache, own, device)
        for name, own in zip(names, share_settings(settings, names), strict=True)
    ]
    dataset = options.open_dataset(source, columns, fps)
    for output, kind in ((predictions, Kind.PREDICTIONS), (report, Kind.REPORT)):
        if output:
            check_output(output, kind, [source, *(clip.path for clip in dataset.clips)])
    check_apart(predictions, report)
    split: dict[str, Any] = {
        "groups": groups,
        "folds": _fold_count(folds),
        "splits": splits,
        "random_splits": random_splits,
    }
    cluster = options.checked_cluster(cluster)
    recognizers = [
        recognizer.set_params(whole=whole, cluster=cluster) for recognizer in recognizers
    ]
    result: evaluation.Evaluation | evaluation.Comparison
    with progress_bars() as progress:
        if len(recognizers) > 1:
            result = evaluation.compare(dataset, recognizers, **split, progress=progress)
            each = result.evaluations
        else:
            result = evaluation.evaluate(dataset, recognizers[0], **split, progress=progress)
            result = replace(result, peak_memory_bytes=evaluation.peak_memory())
            each = [result]
    for lost in each[0].left_out:
        warn(f"error: {lost.cause}")
    say_notes(result.notes)
    with ExitStack() as later:  # whichever of the outputs fails, the others still get the result
        if report:
            later.callback(write_report, report, result, title=source.resolve().name)
        if predictions:
            later.callback(_write_predictions, predictions, each)
        if as_json:
            say(json.dumps(result.to_dict()))
        elif isinstance(result, evaluation.Comparison):
            _say_comparison(result)
        else:
            say_evaluation(result)
    finish_batch(len(each[0].left_out), len(dataset))


def _write_predictions(path: Path, results: Sequence["Evaluation"]) -> None:
    """For each method, a row for each test of a clip, then one for each clip that was left out.

    Paths are absolute, so that the table is a dataset wherever it is kept.
    """
    entries = [
        entry | {"path": str(Path(entry["path"]).absolute()), "method": found["method"]}
        for found in (result.to_dict() for result in results)
        for entry in found["predictions"] + found["left_out"]
    ]
    header = ["path", "start", "end", "group", "fold", "label", "predicted", "score", "cause"]
    focus = [name for name in ("box", "box_time", "ignore") if any(name in e for e in entries)]
    header += ["method", *focus]
    lines = map(CheckedRows(), map(csv_line, [header, *(map(e.get, header) for e in entries)]))
    with write_output(path, Kind.PREDICTIONS) as file:
        file.write((BOM + "".join(f"{line}\r\n" for line in lines)).encode())


def _fold_count(text: str | None) -> int | Literal["each"] | None:
    if text is None:
        return None
    if text.lower() == "each":
        return "each"
    if not text.isdecimal():
        raise InputError(f"--folds takes a number or 'each', not '{text}'")
    return int(text)


def say_evaluation(result: "Evaluation") -> None:
    say(f"Method: {result.method}")
    say(f"Split: {result.protocol}")
    say_table(
        ["Fold", "Train", "Test", "Accuracy"],
        ([f.name, f.train_clips, f.test_clips, f"{f.accuracy:.1%}"] for f in result.folds),
    )
    say_table(
        ["Class", "Precision", "Recall", "F1", "Tested"],
        (
            [name, f"{s.precision:.1%}", f"{s.recall:.1%}", f"{s.f1:.1%}", s.support]
            for name, s in result.per_class.items()
        ),
    )
    numbers = range(1, len(result.classes) + 1)
    say_table(
        ["Confusion: true \\ predicted", *numbers],
        (
            [f"{number:>{len(str(numbers[-1]))}} {name}", *(n or "." for n in row)]
            for number, name, row in zip(numbers, result.classes, result.confusion, strict=True)
        ),
    )
    say()
    if result.left_out:
        say(f"Clips left out as unreadable: {len(result.left_out)}")
    say(
        f"Accuracy: {result.accuracy:.1%} "
        f"(mean over folds, standard deviation {result.accuracy_std:.1%})"
    )
    _say_baseline(result)
    if result.auc is not None:
        say(f"AUC: {result.auc:.3f} (each class against the rest; guessing scores 0.500)")
    missed = f". Never found: {some(result.never_found)}" if result.never_found else ""
    say(
        f"Balanced accuracy: {result.balanced_accuracy:.1%} "
        f"(mean over classes; guessing scores {result.balanced_chance:.1%}){missed}"
    )


def _say_comparison(comparison: "Comparison") -> None:
    from kinetrace.evaluation.comparison import LEVEL

    each = comparison.evaluations
    first = each[0]
    say(f"Split: {first.protocol}")
    say_table(
        ["Balanced accuracy in fold", "Train", "Test", *(result.method for result in each)],
        (
            [fold.name, fold.train_clips, fold.test_clips, *(f"{score:.1%}" for score in scores)]
            for fold, *scores in zip(
                first.folds, *(result.fold_balanced_accuracies for result in each), strict=True
            )
        ),
    )
    say_table(
        ["Method", "Balanced accuracy", "AUC", "Accuracy", "Deviation"],
        (
            [
                result.method,
                f"{result.balanced_accuracy:.1%}",
                "-" if result.auc is None else f"{result.auc:.3f}",
                f"{result.accuracy:.1%}",
                f"{result.accuracy_std:.1%}",
            ]
            for result in each
        ),
    )
    say()
    _say_baseline(first)
    say(f"Guessing has a balanced accuracy of {first.balanced_chance:.1%} and an AUC of 0.500.")
    say_table(
        ["Method", "Extract s", "Train s", "Test s", "Peak MiB"],
        (
            [
                result.method,
                f"{result.extraction_seconds:.2f}",
                f"{result.train_seconds:.2f}",
                f"{result.test_seconds:.3f}",
                f"{(result.peak_memory_bytes or 0) / 2**20:.0f}",
            ]
            for result in each
        ),
    )
    say()
    say("Extract is for all clips, and short if the cache had them. Train and test are per fold.")
    say("Peak is the RAM of the method's own process: libraries, features, training and testing.")
    say_table(
        [f"Better than {first.method}?", "Points", "t", "p", f"p < {LEVEL}"],
        (
            [result.method, f"{100 * test.difference:+.1f}", *_verdict(test, LEVEL)]
            for result, test in zip(each[1:], comparison.t_tests, strict=True)
        ),
    )
    say()
    say("The t-test is one-tailed, and paired over the folds' balanced accuracies.")
    if first.left_out:
        say(f"Clips left out for all methods as unreadable: {len(first.left_out)}")
    for result in each:
        if result.never_found:
            say(f"Never found by {result.method}: {some(result.never_found)}")


def _say_baseline(result: "Evaluation") -> None:
    say(
        f"Always guessing the largest class, {result.largest_class}, "
        f"has an accuracy of {result.largest_class_accuracy:.1%}."
    )


def _verdict(test: "TTest", level: float) -> list[str]:
    if test.p is None:
        return ["-", "-", "no test"]
    return [f"{test.t:.2f}", f"{test.p:.3g}", "yes" if test.p < level else "no"]
