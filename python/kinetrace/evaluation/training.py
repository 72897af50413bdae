"""Trains on a whole dataset."""

import os
from dataclasses import dataclass

from kinetrace.datasets import Dataset, find_groups
from kinetrace.datasets.text import some
from kinetrace.evaluation.batch import (
    LeftOut,
    Progress,
    as_dataset,
    as_recognizer,
    extract_usable,
    no_progress,
)
from kinetrace.methods import DEFAULT_METHOD
from kinetrace.recognizer import Recognizer


@dataclass(frozen=True)
class Training:
    model: Recognizer
    clips: int
    """How many clips it learned from."""
    left_out: list[LeftOut]
    notes: list[str]


def train(
    dataset: Dataset | str | os.PathLike[str],
    recognizer: Recognizer | str = DEFAULT_METHOD,
    *,
    groups: str | None = None,
    progress: Progress = no_progress,
) -> Training:
    """Trains a copy of `recognizer`, or the method of that name, on every clip that can be read.

    `groups` is a regular expression whose first capture in a file name is the clip's person.
    """
    dataset, model = as_dataset(dataset), as_recognizer(recognizer)
    people = find_groups(dataset, groups).groups
    records, left_out = extract_usable(model, dataset, range(len(dataset)), progress)
    labels = [dataset.labels[index] for index in records]
    done = progress("Training", 1)
    model.fit(
        list(records.values()), labels, [people[index] for index in records], progress=progress
    )
    done()
    notes = list(dataset.notes)
    if lost := sorted(set(dataset.labels) - set(labels)):
        notes.append(f"No clip of {some(lost)} could be read, so the model will never say that.")
    return Training(model, len(records), left_out, notes)
