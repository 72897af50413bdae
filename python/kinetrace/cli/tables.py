"""An evaluation as tables: on the terminal, and for a spreadsheet."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from kinetrace.cli.terminal import say, say_table
from kinetrace.report.text import csv_line

if TYPE_CHECKING:
    from kinetrace.evaluation import Comparison, Evaluation, TTest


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


def say_comparison(comparison: "Comparison") -> None:
    from kinetrace.evaluation.significance import LEVEL

    each = comparison.evaluations
    first = each[0]
    say(f"Split: {first.protocol}")
    say_table(
        ["Fold", "Train", "Test", *(result.method for result in each)],
        (
            [fold.name, fold.train_clips, fold.test_clips]
            + [f"{result.folds[index].accuracy:.1%}" for result in each]
            for index, fold in enumerate(first.folds)
        ),
    )
    say_table(
        ["Method", "Accuracy", "Deviation", "Extract s", "Train s", "Test s", "Peak MiB"],
        (
            [
                result.method,
                f"{result.accuracy:.1%}",
                f"{result.accuracy_std:.1%}",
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
    say("The t-test is one-tailed, and paired over the folds.")
    if first.left_out:
        say(f"Clips left out for all methods as unreadable: {len(first.left_out)}")


def _verdict(test: "TTest", level: float) -> list[str]:
    if test.p is None:
        return ["-", "-", "no test"]
    return [f"{test.t:.2f}", f"{test.p:.3g}", "yes" if test.p < level else "no"]


def predictions_csv(results: Sequence["Evaluation"]) -> bytes:
    """For each method, a row for each test of a clip, then one for each clip that was left out."""
    header = ["path", "start", "end", "group", "fold", "label", "predicted", "score", "cause"]
    rows = (
        [*(entry.get(column) for column in header), found["method"]]
        for found in (result.to_dict() for result in results)
        for entry in found["predictions"] + found["left_out"]
    )
    return csv_bytes([*header, "method"], rows)


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    return "".join(f"{csv_line(row)}\r\n" for row in (header, *rows)).encode()
