"""The tables that `kinetrace evaluate` prints."""

from typing import TYPE_CHECKING

from kinetrace.cli.terminal import say, say_table
from kinetrace.text import counted, duration, some

if TYPE_CHECKING:
    from kinetrace.evaluation import AlarmScore, Comparison, Evaluation, ScanEvaluation, TTest


def say_evaluation(result: "Evaluation") -> None:
    say(f"Method: {result.method}")
    if result.overlap:
        say(result.protocol)
        say(result.overlap)
    else:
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
    spread = f" (mean over folds, standard deviation {result.accuracy_std:.1%})"
    say(f"Accuracy: {result.accuracy:.1%}{'' if result.overlap else spread}")
    _say_baseline(result)
    if result.auc is not None:
        say(f"AUC: {result.auc:.3f} (each class against the rest; guessing scores 0.500)")
    missed = f". Never found: {some(result.never_found)}" if result.never_found else ""
    say(
        f"Balanced accuracy: {result.balanced_accuracy:.1%} "
        f"(mean over classes; guessing scores {result.balanced_chance:.1%}){missed}"
    )


def say_comparison(comparison: "Comparison") -> None:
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


def say_alarms(result: "ScanEvaluation") -> None:
    from kinetrace.evaluation.alarms import rate_text

    def cells(score: "AlarmScore", events: int) -> list[object]:
        rates = score.false_alarms_per_hour, score.false_alarms_per_hour_at_most
        delays = score.median_delay, score.longest_delay
        return [
            f"{score.threshold:g}",
            f"{score.found} of {events}",
            score.false_alarms,
            *map(rate_text, rates),
            *("-" if delay is None else f"{delay:.1f}" for delay in delays),
        ]

    header = ["Threshold", "Found", "False alarms", "An hour", "At most", "Delay s", "Longest"]
    classes, rate = result.per_class.values(), result.wanted_rate
    say(f"Method: {result.method}")
    say(f"Scanned {counted(result.recordings, 'recording')}: {duration(result.seconds)}.")
    say(result.overlap)
    say_table(
        ["Curve of", *header],
        ([c.label, *cells(point, c.events)] for c in classes for point in c.main_points(rate)),
    )
    say_table(["Class", *header], ([c.label, *cells(c.score, c.events)] for c in classes))
    say()
    say("An hour is of the footage outside the class's events. At most is its bound at 95%.")
    say("Delay is the median time from a labelled start to its alarm.")
    if rate:
        say()
        for each in classes:
            say(each.advice(rate))
