"""Which clips each fold trains and tests on, settled before any clip is read."""

import os
from dataclasses import dataclass

from kinetrace.datasets import (
    Dataset,
    Fold,
    find_groups,
    grouped_split,
    official_split,
    random_split,
)
from kinetrace.datasets.folds import FoldCount, Split
from kinetrace.errors import DatasetError, InputError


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
    seed: int,
) -> Plan:
    if splits is not None and (groups is not None or folds is not None or random_splits):
        raise InputError("split files fix the folds: give no groups, folds or random splits too")
    if random_splits and groups is not None:
        raise InputError("random splits ignore groups: give one or the other")
    grouping = find_groups(dataset, groups)
    if splits is not None:
        split = official_split(dataset, splits)
    elif random_splits:
        split = random_split(dataset.labels, folds, seed=seed)
    else:
        split = grouped_split(dataset.labels, grouping, folds)
    for fold in split.folds:
        check_trainable(fold, dataset.labels)
    return Plan(dataset, list(grouping.groups), split)


def check_trainable(fold: Fold, labels: list[str]) -> None:
    if len({labels[index] for index in fold.train}) < 2:
        raise DatasetError(
            f"fold {fold.name} leaves fewer than two classes to train on; "
            "each class needs readable clips from at least two groups"
        )
