"""Several methods on the same folds."""

import os
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from kinetrace.datasets import Dataset
from kinetrace.datasets.folds import FoldCount
from kinetrace.errors import InputError
from kinetrace.evaluation.batch import (
    LeftOut,
    Progress,
    as_dataset,
    as_recognizer,
    extract_usable,
    no_progress,
)
from kinetrace.evaluation.isolation import in_new_process, peak_memory
from kinetrace.evaluation.planning import Plan, plan_folds
from kinetrace.evaluation.scores import Evaluation
from kinetrace.evaluation.significance import TTest, paired_t_test
from kinetrace.evaluation.validation import run_folds
from kinetrace.extraction import Record
from kinetrace.recognizer import Recognizer

_FEW_FOLDS = 5


@dataclass(frozen=True)
class Comparison:
    evaluations: list[Evaluation]
    """One for each method, in the order given. The first is the baseline."""

    @property
    def t_tests(self) -> list[TTest]:
        """For each method after the first, the test that its balanced accuracy is the higher.

        Plain accuracy would favour a method that never names a rare class.
        """
        baseline, *others = (e.fold_balanced_accuracies for e in self.evaluations)
        return [paired_t_test(accuracies, baseline) for accuracies in others]

    @property
    def notes(self) -> list[str]:
        first, *others = self.evaluations
        notes = [note for evaluation in self.evaluations for note in evaluation.notes]
        notes += [
            f"No t-test for {evaluation.method}: {test.cause}."
            for evaluation, test in zip(others, self.t_tests, strict=True)
            if test.cause
        ]
        if 1 < len(first.folds) < _FEW_FOLDS:
            notes.append(f"A t-test on {len(first.folds)} folds can miss even a large difference.")
        return list(dict.fromkeys(notes))

    def to_dict(self) -> dict[str, Any]:
        """Everything, as values that JSON can hold."""
        first, *others = self.evaluations
        return {
            "protocol": first.protocol,
            "evaluations": [evaluation.to_dict() for evaluation in self.evaluations],
            "t_tests": [
                {"method": evaluation.method, "baseline": first.method, **asdict(test)}
                for evaluation, test in zip(others, self.t_tests, strict=True)
            ],
            "notes": self.notes,
        }


def compare(
    dataset: Dataset | str | os.PathLike[str],
    recognizers: Iterable[Recognizer | str],
    *,
    groups: str | None = None,
    folds: FoldCount = None,
    splits: str | os.PathLike[str] | None = None,
    random_splits: bool = False,
    progress: Progress = no_progress,
) -> Comparison:
    """`evaluate` for several methods, on the same folds and the clips that all of them can read.

    Each is trained and tested in a new process, whose peak memory is recorded. Random splits take
    the first recognizer's seed.
    """
    models = [] if isinstance(recognizers, str) else list(map(as_recognizer, recognizers))
    if len(models) < 2:
        raise InputError("a comparison needs a list of at least two methods")
    for model in models:
        model.extract([])  # A bad setting or a missing extra is refused before any work.
    plan = plan_folds(
        as_dataset(dataset), groups, folds, splits, random_splits, models[0], progress
    )
    usable, left_out, seconds, extracted = plan.used, [], [], []
    for model in models:
        start = time.perf_counter()
        records, lost = extract_usable(model, plan.dataset, usable, _named(progress, model))
        seconds.append(time.perf_counter() - start)
        extracted.append(records)
        usable = list(records)
        left_out += lost
    evaluations = []
    for model, records in zip(models, extracted, strict=True):
        model.set_params(cluster=None)  # Its work is done, and Dask would count in the peak.
        job = partial(_measure, model, plan, {i: records[i] for i in usable}, left_out)
        evaluations.append(in_new_process(job, _named(progress, model), model.method))
    timed = zip(evaluations, seconds, strict=True)
    return Comparison([replace(result, extraction_seconds=spent) for result, spent in timed])


def _named(progress: Progress, model: Recognizer) -> Progress:
    return lambda stage, steps: progress(f"{model.method}: {stage}", steps)


def _measure(
    model: Recognizer,
    plan: Plan,
    records: dict[int, Record],
    left_out: list[LeftOut],
    progress: Progress,
) -> Evaluation:
    result = run_folds(model, plan, records, left_out, progress)
    return replace(result, peak_memory_bytes=peak_memory())
