"""Measures a method on clips that it was not trained on."""

import os
import time
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

import numpy as np

from kinetrace.datasets import Dataset, Fold
from kinetrace.datasets.folds import FoldCount
from kinetrace.errors import DatasetError
from kinetrace.evaluation.batch import (
    LeftOut,
    Progress,
    as_dataset,
    as_recognizer,
    extract_usable,
    no_progress,
)
from kinetrace.evaluation.planning import Plan, check_trainable, plan_folds
from kinetrace.evaluation.scores import ClipResult, Evaluation, FoldScore, class_aucs
from kinetrace.extraction import Record
from kinetrace.methods import DEFAULT_METHOD
from kinetrace.recognizer import Recognizer
from kinetrace.text import some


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
    dataset, recognizer = as_dataset(dataset), as_recognizer(recognizer)
    plan = plan_folds(dataset, groups, folds, splits, random_splits, recognizer, progress)
    start = time.perf_counter()
    records, left_out = extract_usable(recognizer, dataset, plan.used, progress)
    seconds = time.perf_counter() - start
    result = run_folds(recognizer, plan, records, left_out, progress)
    return replace(result, extraction_seconds=seconds)


def run_folds(
    recognizer: Recognizer,
    plan: Plan,
    records: dict[int, Record],
    left_out: list[LeftOut],
    progress: Progress,
) -> Evaluation:
    """Trains and tests each fold on those of its clips that have a record."""
    dataset, labels, split = plan.dataset, plan.dataset.labels, plan.split
    notes = dataset.notes + split.notes
    classes = sorted({labels[index] for index in records})
    scores, probabilities = [], []
    predictions: list[ClipResult] = []
    untaught: set[str] = set()
    shares: dict[str, float] = defaultdict(float)
    fold_done = progress("Testing folds", len(split.folds))
    for fold in split.folds:
        train, test = ([i for i in side if i in records] for side in (fold.train, fold.test))
        if test:
            check_trainable(Fold(fold.name, train, test), labels)
            start = time.perf_counter()
            model = as_recognizer(recognizer).fit(
                [records[i] for i in train],
                [labels[i] for i in train],
                [plan.groups[i] for i in train],
                progress=progress,
            )
            trained = time.perf_counter()
            rows = np.zeros((len(test), len(classes)))
            taught = [classes.index(name) for name in model.classes_.tolist()]
            rows[:, taught] = model.predict_proba([records[i] for i in test])
            seconds = trained - start, time.perf_counter() - trained
            for name, share in model.importances().items():
                shares[name] += share
            del model  # or the next fold's would be trained beside it
            guesses = [(classes[row.argmax()], float(row.max())) for row in rows]
            results = [
                ClipResult(dataset.clips[i], plan.groups[i], fold.name, labels[i], *guess)
                for i, guess in zip(test, guesses, strict=True)
            ]
            accuracy = fmean(result.predicted == result.label for result in results)
            scores.append(FoldScore(fold.name, accuracy, len(train), len(test), *seconds))
            predictions += results
            probabilities.append(rows)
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
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    return Evaluation(
        recognizer.method,
        split.protocol,
        classes,
        scores,
        predictions,
        left_out,
        notes,
        importances={name: shares[name] / len(scores) for name in ranked},
        class_aucs=class_aucs(classes, [p.label for p in predictions], np.vstack(probabilities)),
    )
