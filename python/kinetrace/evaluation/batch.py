"""What training and evaluating on a dataset share."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.base import clone

from kinetrace.datasets import Dataset, Grouping, find_groups, load_dataset
from kinetrace.datasets.copies import Progress as Progress
from kinetrace.datasets.copies import no_progress as no_progress
from kinetrace.errors import DatasetError, KinetraceError
from kinetrace.extraction import Record
from kinetrace.recognizer import Recognizer
from kinetrace.video import Clip


@dataclass(frozen=True)
class LeftOut:
    """A clip that could not be used."""

    clip: Clip
    label: str
    cause: str


def as_dataset(dataset: Dataset | str | os.PathLike[str]) -> Dataset:
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset)
    if len(dataset.classes) < 2:
        raise DatasetError(f"at least two classes are needed, and {_only(dataset.labels)}")
    return dataset


def as_recognizer(recognizer: Recognizer | str) -> Recognizer:
    """An untrained copy, so that the caller's own is left as it was."""
    return Recognizer(recognizer) if isinstance(recognizer, str) else clone(recognizer)


def group_clips(
    recognizer: Recognizer, dataset: Dataset, pattern: str | None, progress: Progress
) -> Grouping:
    """The dataset's groups, found with the recognizer's cores, cache and cluster."""
    recognizer.extract([])  # A bad setting or a missing extra is refused before any clip is read.
    return find_groups(
        dataset,
        pattern,
        jobs=recognizer.jobs,
        cache=recognizer.cache,
        cluster=recognizer.cluster,
        progress=progress,
    )


def extract_usable(
    recognizer: Recognizer, dataset: Dataset, indices: Sequence[int], progress: Progress
) -> tuple[dict[int, Record], list[LeftOut]]:
    """The records of the clips that can be read, by their index in the dataset, and the rest."""
    clips = [dataset.clips[index] for index in indices]
    results = recognizer.extract(clips, progress=progress("Reading clips", len(clips)))
    records = {}
    left_out = []
    for index, result in zip(indices, results, strict=True):
        if isinstance(result, KinetraceError):
            left_out.append(LeftOut(dataset.clips[index], dataset.labels[index], str(result)))
        else:
            records[index] = result
    labels = [dataset.labels[index] for index in records]
    if left_out and len(set(labels)) < 2:
        raise DatasetError(
            f"{len(left_out)} of {len(clips)} clips cannot be read, which leaves fewer than two "
            f"classes; the first is {left_out[0].cause}"
        )
    return records, left_out


def _only(labels: Sequence[str]) -> str:
    return f"the dataset has only one class, '{labels[0]}'" if labels else "the dataset is empty"
