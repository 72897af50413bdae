"""Measures a method on clips that it was not trained on."""

import os
from statistics import fmean

from kinetrace.datasets import (
    Dataset,
    Fold,
    find_groups,
    grouped_split,
    official_split,
    random_split,
)
from kinetrace.datasets.folds import FoldCount
from kinetrace.datasets.text import some
from kinetrace.errors import DatasetError, InputError
from kinetrace.evaluation.batch import (
    Progress,
    as_dataset,
    as_recognizer,
    extract_usable,
    no_progress,
)
from kinetrace.evaluation.prediction import predict_records
from kinetrace.evaluation.scores import ClipResult, Evaluation, FoldScore
from kinetrace.recognizer import DEFAULT_METHOD, Recognizer


def evaluate(
    dataset: Dataset | str | os.PathLike[str],
    recognizer: Recognizer | str = DEFAULT_METHOD,
    *,
    groups: str | None = None,
    folds: FoldCount = None,
    splits: str | os.PathLike[str] | None = None,
    random_splits: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Cross-validates, keeping each person or source video on one side. A clip is read once.

    Args:
        dataset: a `Dataset`, a folder with one subfolder a class, or a CSV.
        recognizer: a method's name, or a `Recognizer` to copy for each fold.
        groups: a regular expression whose first capture in a file name is the clip's person.
            Without it, groups come from the CSV or are told from the names.
        folds: how many, or "each" to leave out each group in turn. None is "each" for up to ten
            groups, and otherwise 5.
        splits: a folder of HMDB, JHMDB or UCF-101 split files to use as the folds.
        random_splits: ignore groups and shuffle the clips, with the recognizer's seed.
    """
    if splits is not None and (groups is not None or folds is not None or random_splits):
        raise InputError("split files fix the folds: give no groups, folds or random splits too")
    if random_splits and groups is not None:
        raise InputError("random splits ignore groups: give one or the other")
    dataset, recognizer = as_dataset(dataset), as_recognizer(recognizer)
    labels = dataset.labels
    grouping = find_groups(dataset, groups)
    if splits is not None:
        split = official_split(dataset, splits)
    elif random_splits:
        split = random_split(labels, folds, seed=recognizer.seed)
    else:
        split = grouped_split(labels, grouping, folds)
    for fold in split.folds:
        _check_trainable(fold, labels)

    used = sorted({index for fold in split.folds for index in fold.train + fold.test})
    records, left_out = extract_usable(recognizer, dataset, used, progress)
    notes = dataset.notes + split.notes
    scores = []
    predictions: list[ClipResult] = []
    untaught: set[str] = set()
    fold_done = progress("Testing folds", len(split.folds))
    for fold in split.folds:
        train, test = ([i for i in side if i in records] for side in (fold.train, fold.test))
        if test:
            _check_trainable(Fold(fold.name, train, test), labels)
            model = as_recognizer(recognizer).fit(
                [records[i] for i in train],
                [labels[i] for i in train],
                [grouping.groups[i] for i in train],
            )
            guesses = predict_records(model, [records[i] for i in test])
            results = [
                ClipResult(dataset.clips[i], grouping.groups[i], fold.name, labels[i], *guess)
                for i, guess in zip(test, guesses, strict=True)
            ]
            accuracy = fmean(result.predicted == result.label for result in results)
            scores.append(FoldScore(fold.name, accuracy, len(train), len(test)))
            predictions += results
            untaught |= {labels[i] for i in test} - {labels[i] for i in train}
        else:
            notes.append(f"Fold {fold.name} was skipped: none of its test clips could be read.")
        fold_done()
    if not scores:
        raise DatasetError(f"no test clip can be read; the first is {left_out[0].cause}")
    if untaught:
        notes.append(
            f"A fold tested {some(sorted(untaught))} with no such clip to train on, "
            "which counts as wrong."
        )
    classes = sorted({labels[index] for index in records})
    return Evaluation(
        recognizer.method, split.protocol, classes, scores, predictions, left_out, notes
    )


def _check_trainable(fold: Fold, labels: list[str]) -> None:
    if len({labels[index] for index in fold.train}) < 2:
        raise DatasetError(
            f"fold {fold.name} leaves fewer than two classes to train on; "
            "each class needs readable clips from at least two groups"
        )
