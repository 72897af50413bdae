"""Which clips each fold trains and tests on, settled before any features are extracted."""

import os
from dataclasses import dataclass, replace

from kinetrace.datasets import Dataset, Fold, grouped_split, official_split, random_split
from kinetrace.datasets.folds import FoldCount, Split, check_folds
from kinetrace.datasets.groups import copy_notes
from kinetrace.datasets.official import column_split, leak_notes, rows_of
from kinetrace.errors import DatasetError, InputError
from kinetrace.evaluation.batch import Progress, group_clips
from kinetrace.recognizer import Recognizer
from kinetrace.text import counted


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    groups: list[str]
    """Each clip's person or source video."""
    split: Split

    @property
    def used(self) -> list[int]:
        """The clips that are in any fold."""
        return sorted({index for fold in self.split.folds for index in fold.train + fold.test})


def plan_folds(
    dataset: Dataset,
    groups: str | None,
    folds: FoldCount,
    splits: str | os.PathLike[str] | None,
    random_splits: bool,
    recognizer: Recognizer,
    progress: Progress,
) -> Plan:
    """`recognizer` gives the seed, and the cores, cache and cluster for finding copies."""
    if splits is not None and (groups is not None or folds is not None or random_splits):
        raise InputError("split files fix the folds: give no groups, folds or random splits too")
    if random_splits and groups is not None:
        raise InputError("random splits ignore groups: give one or the other")
    check_folds(folds)
    given = column_split(dataset)
    if splits is not None:
        if given:
            raise InputError("the dataset has a split column: remove it to use split files")
        given = official_split(dataset, splits)
    elif given and (folds is not None or random_splits):
        dataset, given = _train_rows(dataset), None

    grouping = group_clips(recognizer, dataset, groups, progress)
    notes = copy_notes(dataset, grouping.copies)
    if given:
        notes = given.notes + notes + leak_notes(dataset, grouping, given.folds)
        split = replace(given, notes=notes)
    elif random_splits:
        split = random_split(dataset.labels, folds, seed=recognizer.seed, copies=grouping.copies)
        split = replace(split, notes=notes)
    else:
        split = grouped_split(dataset.labels, grouping, folds)
    for fold in split.folds:
        check_trainable(fold, dataset.labels)
    return Plan(dataset, list(grouping.groups), split)


def _train_rows(dataset: Dataset) -> Dataset:
    """The dataset for cross-validation, which must not see what its split column holds out."""
    rows = rows_of(dataset, "train")
    note = (
        "The folds are made of the train rows alone, without "
        f"{counted(len(dataset) - len(rows), 'row')} that the split column holds out."
    )
    return Dataset(
        [dataset.clips[row] for row in rows],
        [dataset.labels[row] for row in rows],
        dataset.groups and [dataset.groups[row] for row in rows],
        [*dataset.notes, note],
    )


def check_trainable(fold: Fold, labels: list[str]) -> None:
    if len({labels[index] for index in fold.train}) < 2:
        raise DatasetError(
            f"fold {fold.name} leaves fewer than two classes to train on; "
            "each class needs readable clips from at least two groups"
        )
