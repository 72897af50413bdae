"""An evaluation as tables: on the terminal, and for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from kinetrace.cli.terminal import say, say_table

if TYPE_CHECKING:
    from kinetrace.evaluation import Evaluation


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


def predictions_csv(result: "Evaluation") -> bytes:
    """A row for each test of a clip, then one for each clip that was left out."""
    header = ["path", "start", "end", "group", "fold", "label", "predicted", "score", "cause"]
    found = result.to_dict()
    entries = found["predictions"] + found["left_out"]
    return csv_bytes(header, ([entry.get(column) for column in header] for entry in entries))


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in (header, *rows))
    return text.getvalue().encode(errors="backslashreplace")


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from taking a name for a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
