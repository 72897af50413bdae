"""Tracks become subjects: a person, or people who are in contact."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from kinetrace.results import Box
from kinetrace.tracking.tracker import Sighting, TrackedFrame

# In heights of the taller: the gap between two boxes that touch, and how far apart the feet of two
# people at one depth may be.
_TOUCH, _FEET = 0.1, 0.25
# The shorter of two people at one depth has at least this share of the other's height.
_LEAST_HEIGHT = 0.5
# Contact joins two tracks once it has lasted this many seconds, which passing each other does not.
# They part after as long without it.
_SETTLING = 0.8


class Subject(NamedTuple):
    """One subject in one frame. The first fields are those of `Sighting`, over all its members."""

    track: int
    """The id of its oldest member."""
    box: Box
    amount: float
    arrived: bool
    members: tuple[int, ...]


class _Bond(NamedTuple):
    joined: bool
    agreed: float
    """When the two were last seen to be as `joined` says."""


class SubjectFinder:
    """Joins the tracks that are in contact. It must be pushed every frame, and has no delay."""

    def __init__(self) -> None:
        self._bonds: dict[tuple[int, int], _Bond] = {}

    def push(self, frame: TrackedFrame) -> list[Subject]:
        """The frame's subjects, by track."""
        time, bonds = frame.view.time, {}
        groups = {sighting.track: [sighting] for sighting in frame.sightings}
        for one, other in combinations(frame.sightings, 2):
            pair, contact = (one.track, other.track), in_contact(one.box, other.box)
            # A track that begins in contact is a part of the other, or has come out of it.
            bond = self._bonds.get(pair)
            if bond is None or bond.joined == contact or time - bond.agreed >= _SETTLING:
                bond = _Bond(contact, time)
            bonds[pair] = bond
            if bond.joined and groups[one.track] is not groups[other.track]:
                group = sorted(groups[one.track] + groups[other.track], key=lambda s: s.track)
                groups.update((member.track, group) for member in group)
        self._bonds = bonds
        return [_subject(group) for track, group in groups.items() if group[0].track == track]


def in_contact(one: Box, other: Box) -> bool:
    """Whether two boxes touch and stand at one depth, as their feet and their heights tell."""
    gap = max(one.x - other.x - other.width, other.x - one.x - one.width)
    taller = max(one.height, other.height)
    return (
        gap <= _TOUCH * taller
        and abs(one.y + one.height - other.y - other.height) <= _FEET * taller
        and min(one.height, other.height) >= _LEAST_HEIGHT * taller
    )


def _subject(members: Sequence[Sighting]) -> Subject:
    return Subject(
        members[0].track,
        _around(member.box for member in members),
        sum(member.amount for member in members),
        any(member.arrived for member in members),
        tuple(member.track for member in members),
    )


def _around(boxes: Iterable[Box]) -> Box:
    first, *others = boxes
    for box in others:
        x, y = min(first.x, box.x), min(first.y, box.y)
        right = max(first.x + first.width, box.x + box.width)
        bottom = max(first.y + first.height, box.y + box.height)
        first = Box(x, y, right - x, bottom - y)
    return first
