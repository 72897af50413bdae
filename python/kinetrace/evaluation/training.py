"""Trains on a whole dataset."""

import os
from dataclasses import dataclass

from kinetrace.datasets import Dataset, Grouping
from kinetrace.datasets.official import column_split, leak_notes, rows_of
from kinetrace.evaluation.batch import (
    LeftOut,
    Progress,
    as_dataset,
    as_recognizer,
    extract_usable,
    group_clips,
    no_progress,
)
from kinetrace.methods import DEFAULT_METHOD
from kinetrace.recognizer import Recognizer
from kinetrace.text import counted, some


@dataclass(frozen=True)
class Training:
    model: Recognizer
    clips: int
    """How many clips it learned from."""
    left_out: list[LeftOut]
    notes: list[str]
    """What was passed over, and the groups that training kept apart to tune itself."""
    groups: list[str]
    """The group of each clip that it learned from."""


def train(
    dataset: Dataset | str | os.PathLike[str],
    recognizer: Recognizer | str = DEFAULT_METHOD,
    *,
    groups: str | None = None,
    progress: Progress = no_progress,
) -> Training:
    """Trains a copy of `recognizer`, or the method of that name, on every clip that can be read.

    `groups` is a regular expression whose first capture in a file name is the clip's person.
    If the dataset has a split column, only its train rows are learned.
    """
    dataset, model = as_dataset(dataset), as_recognizer(recognizer)
    given, rows = column_split(dataset), rows_of(dataset, "train")
    grouping = group_clips(model, dataset, groups, progress)
    records, left_out = extract_usable(model, dataset, rows, progress)
    people = [grouping.groups[index] for index in records]
    labels = [dataset.labels[index] for index in records]
    done = progress("Training", 1)
    model.fit(list(records.values()), labels, people, progress=progress)
    done()
    notes = [*dataset.notes, *grouping.notes, _groups_note(grouping, people)]
    if given:
        held = {part: len(rows_of(dataset, part)) for part in ("validation", "test")}
        rest = " and ".join(
            counted(number, f"{part} row") for part, number in held.items() if number
        )
        notes.append(f"Learned only the train rows of the split column, and left out {rest}.")
        notes += leak_notes(dataset, grouping, given.folds)
    offered = {dataset.labels[index] for index in rows}
    if lost := sorted(offered - set(labels)):
        notes.append(f"No clip of {some(lost)} could be read, so the model will never say that.")
    if untaught := sorted(set(dataset.labels) - offered):
        notes.append(f"No train row is of {some(untaught)}, so the model will never say that.")
    return Training(model, len(records), left_out, notes, people)


def _groups_note(grouping: Grouping, people: list[str]) -> str:
    """The groups set the model's penalty, its calibration and its bar for `unknown`."""
    advice = "name the people with --groups or a CSV's group column"
    if grouping.unknown == len(grouping.groups):
        return f"No person could be told from the names, so each file is a group; {advice}."
    if len(set(people)) == 1:
        return f"All clips fall in one group, by {grouping.basis}; {advice}."
    return f"Training used {len(set(people))} groups, by {grouping.basis}."
