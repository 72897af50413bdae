"""Which clips must stay on the same side of a split."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from kinetrace.datasets.dataset import Dataset
from kinetrace.datasets.naming import Clue, find_clues
from kinetrace.datasets.places import are_places
from kinetrace.datasets.text import count, some, unify
from kinetrace.errors import DatasetError
from kinetrace.video import content_digest, source_files


@dataclass(frozen=True)
class Grouping:
    groups: list[str]
    """Each clip's group. A clip whose person is unknown is a group with its own copies only."""
    basis: str
    """What the groups were told from, in words."""
    unknown: int
    """The number of clips of which no person or source video could be told."""
    notes: list[str]


def find_groups(dataset: Dataset, pattern: str | None = None) -> Grouping:
    """Groups clips by `pattern`, else by the dataset's own groups, else by their names.

    `pattern` is a regular expression whose first capture in the file name is the group. Identical
    files always share a group, and so do stretches of one recording unless the dataset's own groups
    tell them apart.
    """
    paths = [clip.path for clip in dataset.clips]
    contents = _contents(paths)
    footage: list[Hashable] = list(contents)
    readings: list[list[Clue]] = []
    if pattern is not None:
        clues = [[Clue(f"the pattern {pattern}", name)] for name in _captures(pattern, paths)]
    elif dataset.groups is not None:
        clues = [[Clue("the group column", name)] for name in dataset.groups]
        footage = [
            (c, clip.start, clip.end) for c, clip in zip(contents, dataset.clips, strict=True)
        ]
    else:
        readings = find_clues(paths, dataset.labels)
        clues = [[clue for clue in found if not clue.passed_over] for found in readings]

    joined = DisjointSet(range(len(paths)))
    first_with: dict[Hashable, int] = {}
    for index, found in enumerate(clues):
        for key in (footage[index], *(clue.name for clue in found)):
            joined.merge(index, first_with.setdefault(key, index))

    groups = [""] * len(paths)
    unknown = []
    for members in joined.subsets():
        names = sorted({clue.name for index in members for clue in clues[index]})
        name = "+".join(names) or str(paths[min(members)])
        for index in members:
            groups[index] = name
        if not names:
            unknown += members

    notes = []
    if 0 < len(unknown) < len(paths):
        notes.append(
            f"No person or source video could be told for {count(len(unknown), 'clip')}, which may "
            f"share one with others: {some(paths[index].name for index in sorted(unknown))}."
        )
    copies = {path: first for path, first in zip(paths, contents, strict=True) if path != first}
    if copies:
        pairs = some(f"{path} = {first}" for path, first in copies.items())
        notes.append(f"Identical files are kept in one group: {pairs}.")
    return Grouping(groups, _describe(clues), len(unknown), notes + _doubts(readings, groups))


def _doubts(readings: Sequence[Sequence[Clue]], groups: Sequence[str]) -> list[str]:
    """Notes on how the names might hold people whom the groups do not keep apart."""
    used, met_in = set(), defaultdict(set)
    for found, group in zip(readings, groups, strict=False):
        for clue in found:
            met_in[clue.name].add(group)
            if not clue.passed_over:
                used.add(clue.name)
    advice = "give the people with --groups or a CSV's group column"
    parted = sorted(name for name, places in met_in.items() if len(places) > 1)
    if parted and not are_places(parted):
        return [
            f"The names also hold {some(parted)}, in several groups. If those are people, {advice}."
        ]
    if are_places(used):
        return [
            f"The groups ({some(sorted(used))}) look like places, so one person may be in "
            f"several; {advice}."
        ]
    return []


def _captures(pattern: str, paths: Sequence[Path]) -> list[str]:
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise DatasetError(f"the groups pattern {pattern} is not valid: {error}") from None
    if not regex.groups:
        raise DatasetError(
            f"the groups pattern {pattern} captures nothing; put ( ) around the group's name"
        )
    names = []
    for path in paths:
        match = regex.search(path.name)
        name = next(filter(None, match.groups()), None) if match else None
        if name is None:
            raise DatasetError(f"the groups pattern {pattern} finds no group in the name of {path}")
        names.append(name)
    return unify(names)


def _contents(paths: Sequence[Path]) -> list[Path]:
    """For each path, the first one with the same bytes. Only files of equal size are read."""
    by_size = defaultdict(list)
    for path in dict.fromkeys(paths):
        with suppress(OSError):  # reported when the clip is decoded
            by_size[sum(file.stat().st_size for file in source_files(path))].append(path)
    by_digest: dict[str, Path] = {}
    original = {}
    for size, alike in by_size.items():
        if size and len(alike) > 1:
            for path in alike:
                if digest := content_digest(path):
                    original[path] = by_digest.setdefault(digest, path)
    return [original.get(path, path) for path in paths]


def _describe(clues: Sequence[Sequence[Clue]]) -> str:
    names = defaultdict(set)
    uses: Counter[str] = Counter()
    for found in clues:
        for clue in found:
            names[clue.scheme].add(clue.name)
            uses[clue.scheme] += 1
    schemes = [f"{scheme} ({some(sorted(names[scheme]))})" for scheme, _ in uses.most_common()]
    return " and ".join(schemes) or "file"
