"""Splits that come with a dataset: its split column, or the files of HMDB, JHMDB and UCF-101."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import get_args

from kinetrace.datasets.dataset import Dataset, Part
from kinetrace.datasets.folders import is_video_name
from kinetrace.datasets.folds import Fold, Split
from kinetrace.datasets.groups import Grouping, name_copies
from kinetrace.datasets.naming import clip_name
from kinetrace.datasets.table import read_lines
from kinetrace.errors import DatasetError, input_path
from kinetrace.text import counted, loose, some

_HMDB_FILE = re.compile(r"(?P<label>[^.].*)_test_split(?P<split>\d+)\.txt")
_UCF_FILE = re.compile(r"(?P<side>train|test)list(?P<split>\d+)\.txt")
_LINE = re.compile(r"(?P<name>.*?)(?:[\s,;]+(?P<number>\d+))?")
_HMDB_SIDES = {"0": "unused", "1": "train", "2": "test"}


@dataclass(frozen=True)
class _Entry:
    where: str
    split: int
    side: str
    label: str
    stem: str


def rows_of(dataset: Dataset, part: Part) -> list[int]:
    """The clips in one part of the dataset's own split. Without one, all are for training."""
    parts = dataset.parts or ["train"] * len(dataset)
    return [index for index, own in enumerate(parts) if own == part]


def column_split(dataset: Dataset) -> Split | None:
    """The fold that the split column states, or None if it holds no clip out of training.

    It tests on the test rows or, if there are none, on the validation rows.
    """
    train, validation, test = (rows_of(dataset, part) for part in get_args(Part))
    if len(train) == len(dataset):
        return None
    if len({dataset.labels[index] for index in train}) < 2:
        raise DatasetError(
            "the split column leaves fewer than two classes to train on; "
            "mark more rows as train, or remove the column"
        )
    name, held = ("test", test) if test else ("validation", validation)
    sizes = counted(len(train), "train row"), counted(len(held), f"{name} row")
    protocol = f"The split column: {', '.join(sizes)}."
    unused = f"Neither learned nor tested: {counted(len(validation), 'validation row')}."
    return Split([Fold(name, train, held)], protocol, [unused] if test and validation else [])


def leak_notes(dataset: Dataset, grouping: Grouping, folds: Sequence[Fold]) -> list[str]:
    """Says which copies and people are on both sides of folds that were given, and not made."""
    notes = []
    for fold in folds:
        train, test = set(fold.train), set(fold.test)
        where = fold.name if len(folds) > 1 else "the split"
        sides = [(train.intersection(same), test.intersection(same)) for same in grouping.copies]
        crossing = [(learned, tested) for learned, tested in sides if learned and tested]
        copied = {index for _, tested in crossing for index in tested}
        if copied:
            notes.append(
                f"Copies are on both sides of {where}, so its accuracy is too high. Training has "
                f"the footage of {counted(len(copied), 'held-out clip')}: "
                f"{name_copies(dataset, [(min(a), min(b)) for a, b in crossing])}."
            )
        learned = {grouping.groups[index] for index in train}
        if met := sorted(learned & {grouping.groups[index] for index in test - copied}):
            notes.append(
                f"People or source videos are on both sides of {where}, so its accuracy may be "
                f"higher than on new footage: {some(met)}."
            )
    return notes


def official_split(dataset: Dataset, folder: str | os.PathLike[str]) -> Split:
    """One fold for each split in `folder`. Clips are matched on their names without extension."""
    folder = input_path(folder)
    if not folder.is_dir():
        raise DatasetError(f"{folder}: not a folder of split files")
    by_stem = defaultdict(list)
    for index, clip in enumerate(dataset.clips):
        by_stem[loose(clip_name(clip.path))].append(index)

    sides: dict[int, dict[int, str]] = {}
    absent: dict[str, None] = {}
    for file in sorted(folder.iterdir()):
        for entry in _entries(file, by_stem):
            placed = sides.setdefault(entry.split, {})
            matches = _matches(entry, by_stem.get(loose(entry.stem), []), dataset)
            if not matches and entry.side != "unused":
                absent[entry.stem] = None
            for index in matches:
                if placed.setdefault(index, entry.side) != entry.side:
                    raise DatasetError(
                        f"{entry.where}: {entry.stem} is listed as both {placed[index]} and "
                        f"{entry.side} in split {entry.split}"
                    )
    if not sides:
        raise DatasetError(
            f"{folder}: no split files that list videos (CLASS_test_split1.txt, trainlist01.txt)"
        )

    folds = []
    notes = []
    for split, placed in sorted(sides.items()):
        train, test = ([i for i in sorted(placed) if placed[i] == s] for s in ("train", "test"))
        if not train or not test:
            raise DatasetError(
                f"{folder}: split {split} lists none of the dataset's clips "
                f"for {'testing' if train else 'training'}"
            )
        folds.append(Fold(f"split {split}", train, test))
        if unlisted := [c.path.name for i, c in enumerate(dataset.clips) if i not in placed]:
            notes.append(
                f"Split {split} does not list {counted(len(unlisted), 'clip')}: {some(unlisted)}."
            )
    if absent:
        notes.append(f"The dataset lacks {counted(len(absent), 'listed video')}: {some(absent)}.")
    return Split(folds, f"The {counted(len(folds), 'official split')} in {folder}.", notes)


def _entries(file: Path, known: dict[str, list[int]]) -> Iterator[_Entry]:
    """The lines of a split file, and nothing for any other file."""
    kind = _HMDB_FILE.fullmatch(file.name.lower()) or _UCF_FILE.fullmatch(file.name.lower())
    if not kind:
        return
    in_title = True
    for number, line in enumerate(read_lines(file), 1):
        where = f"{file}, line {number}"
        fields = _LINE.fullmatch(" ".join(line.replace('"', "").split()).strip(" ,;"))
        if not fields or not fields["name"]:
            continue
        path = PurePosixPath(fields["name"].replace("\\", "/"))
        stem = path.stem if is_video_name(path.name) else path.name
        if stem == path.name and loose(stem) not in known:
            if in_title and not any(map(is_video_name, re.split(r"[\s,;]", line))):
                continue
            if kind.re is _UCF_FILE and not path.parent.name:
                raise DatasetError(f"{where}: expected CLASS/VIDEO, found '{line.strip()}'")
        in_title = False
        if kind.re is _UCF_FILE:
            side, label = kind["side"], path.parent.name
        elif fields["number"] in _HMDB_SIDES:
            side, label = _HMDB_SIDES[fields["number"]], kind["label"]
        else:
            raise DatasetError(
                f"{where}: expected a video and then 1 (train), 2 (test) or 0 (unused), "
                f"found '{line.strip()}'"
            )
        yield _Entry(where, int(kind["split"]), side, label, stem)


def _matches(entry: _Entry, namesakes: list[int], dataset: Dataset) -> list[int]:
    """The clips of the one file that an entry means. Its class decides between namesakes."""
    same_class = [i for i in namesakes if loose(dataset.labels[i]) == loose(entry.label)]
    matches = same_class or namesakes
    paths = [dataset.clips[index].path for index in matches]
    if len(set(paths)) > 1:
        raise DatasetError(f"{entry.where}: {entry.stem} may be any of {some(paths)}")
    return matches
