"""Cross-validation folds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

from kinetrace.datasets.groups import Grouping
from kinetrace.errors import DatasetError
from kinetrace.text import counted

DEFAULT_FOLDS = 5
_FEW_GROUPS = 10  # up to here, each is left out in turn
_NAME_THE_PEOPLE = "give --groups, a CSV's group column, or a subfolder a person in each class"

FoldCount = int | Literal["each"] | None
Key = TypeVar("Key")


@dataclass(frozen=True)
class Fold:
    """The indices in the dataset of the clips to train on and to test on."""

    name: str
    train: list[int]
    test: list[int]


@dataclass(frozen=True)
class Split:
    folds: list[Fold]
    protocol: str
    """How the folds were made, in words."""
    notes: list[str] = field(default_factory=list)


def grouped_split(labels: Sequence[str], grouping: Grouping, folds: FoldCount = None) -> Split:
    """Folds that never part a group, with classes spread as evenly as the groups allow."""
    members = _members(grouping.groups)
    nobody_known = grouping.unknown == len(labels)
    if len(members) < 2:
        reasons = "".join(f". {note.rstrip('.')}" for note in grouping.notes)
        raise DatasetError(
            f"all clips fall in one group, by {grouping.basis}, so none can be held out; "
            "give groups with --groups or a CSV's group column, or ask for --random-splits"
            + reasons
        )
    if folds is None:
        few = len(members) <= _FEW_GROUPS and not grouping.unknown
        folds = "each" if few else min(DEFAULT_FOLDS, len(members))
    if folds == "each":
        tests = dict(sorted(members.items()))
        how = f"Leave one {'file' if nobody_known else 'group'} out ({len(tests)} folds)"
    else:
        _check_count(folds, len(members), "group")
        tests = _deal(sorted(members.values(), key=len, reverse=True), labels, folds)
        how = f"{folds} folds over {len(members)} {'files' if nobody_known else 'groups'}"
    if nobody_known:
        protocol = (
            f"{how}. No person could be told from the names, so one person may be on both sides "
            f"and the accuracy too high; {_NAME_THE_PEOPLE}."
        )
    else:
        protocol = f"{how}, grouped by {grouping.basis}. No group is on both sides."
        if grouping.unknown:
            protocol += (
                f" But no person could be told for {counted(grouping.unknown, 'clip')}, so the "
                f"accuracy may be too high; {_NAME_THE_PEOPLE}."
            )
    return Split(_folds(tests, len(labels)), protocol, grouping.notes)


def random_split(
    labels: Sequence[str],
    folds: FoldCount = None,
    *,
    seed: int = 0,
    copies: Sequence[list[int]] = (),
) -> Split:
    """Stratified folds of shuffled clips, whoever is in them. Each set of `copies` stays whole."""
    first = {index: members[0] for members in copies for index in members}
    units = list(_members([first.get(index, index) for index in range(len(labels))]).values())
    if folds is None:
        folds = max(2, min(DEFAULT_FOLDS, len(units)))
    elif folds == "each":
        folds = max(2, len(units))
    _check_count(folds, len(units), "different clip" if copies else "clip")
    order = np.random.default_rng(seed).permutation(len(units))
    protocol = (
        f"{folds} random stratified folds, seed {seed}. One person or source video may be on both "
        "sides, so the accuracy is likely higher than on new footage."
    )
    tests = _deal([units[index] for index in order], labels, folds)
    return Split(_folds(tests, len(labels)), protocol)


def check_folds(folds: FoldCount) -> None:
    if folds not in (None, "each") and not (isinstance(folds, int) and folds >= 2):
        raise DatasetError(f"folds must be 'each' or a number from 2 up, not {folds!r}")


def _check_count(folds: int, available: int, unit: str) -> None:
    check_folds(folds)
    if folds > available:
        raise DatasetError(f"cannot make {folds} folds from {counted(available, unit)}")


def _members(groups: Sequence[Key]) -> dict[Key, list[int]]:
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    return members


def _deal(groups: Sequence[list[int]], labels: Sequence[str], folds: int) -> dict[str, list[int]]:
    """Gives each group in turn to the fold that has least of its classes, then fewest clips.

    Unlike scikit-learn's StratifiedGroupKFold, this leaves no fold empty and takes classes with
    fewer clips than there are folds.
    """
    class_sizes = Counter(labels)
    held = {label: np.zeros(folds) for label in class_sizes}
    sizes = np.zeros(folds)
    tests: list[list[int]] = [[] for _ in range(folds)]
    for group in groups:
        brought = Counter(labels[index] for index in group)
        crowding = np.sum([held[c] * n / class_sizes[c] for c, n in brought.items()], axis=0)
        fold = np.lexsort((sizes, crowding))[0]
        for label, number in brought.items():
            held[label][fold] += number
        sizes[fold] += len(group)
        tests[fold] += group
    return {str(number): test for number, test in enumerate(tests, 1)}


def _folds(tests: dict[str, list[int]], clips: int) -> list[Fold]:
    everything = set(range(clips))
    return [
        Fold(name, sorted(everything - set(test)), sorted(test)) for name, test in tests.items()
    ]
