"""Tells a clip's person or source video from how it is named and where it is filed.

Published schemes and tokens such as `person03` speak for themselves. A plain word or subfolder may
as well be a class or a fixed prefix, so it counts only by how it recurs over the whole dataset.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kinetrace.datasets.places import are_places
from kinetrace.datasets.text import loose

_UCF = re.compile(r"v_.+_g(\d+)_c\d+|^v_.+_(\d\d)_\d\d$")
_KINETICS = re.compile(r"([\w-]{11})_0\d{5}_0\d{5}")
_HMDB = re.compile(r"(.+)_[a-z]_[a-z]m_np\d+_[a-z]{2}_[a-z]{3}_\d+")
_PERSON = re.compile(
    r"\b(person|subject|subj|participant|actor|performer|signer|user|volunteer|patient"
    r"|athlete|player|student|speaker) ?(\d+)"
)
_SUB = re.compile(r"\bsub ?(\d+)")  # a subject, or a subset
_PIECE = re.compile(r"(.*\d.*?) ?(?:clip|part|scene|seg|segment|chunk) ?\d+")  # vid12_clip3
_EVENT = re.compile(r"(.+)_at_\d{2,}h\d\dm\d\d\.\ds(?:-\d+)?")  # porch_at_00h01m12.4s
_CODE = re.compile(r"(?:[a-z]\d{1,3})+")  # s03, or several run together: s001c002p003
_WORD = re.compile(r"([^\W\d]+)\d*")
_NOBODY = re.compile(  # what cameras, editors and people call files and folders
    r"(clip|vid|video|mov|movie|img|dsc|dscf|dscn|mvi|gopr|pxl|dji|rec|recording|file|data|sample"
    r"|take|trial|rep|part|cam|camera|view|copy|of|final|new|old|raw|edit|edited|trim|trimmed"
    r"|train|test|val|left|right|front|back|side|rgb|v|day|session|indoor|outdoor|slow|fast"
    r"|normal|scene|seg|segment|chunk)s? ?\d*"
)


class Clue(NamedTuple):
    scheme: str
    """How it was told, in words."""
    name: str
    passed_over: bool = False
    """It recurs as a person would, but another clue is the likelier."""


@dataclass(frozen=True)
class _Name:
    """A clip's path in lower-case words, cut where it names the clip's own class."""

    before: list[str]
    """The file name's words up to the class: all of them if it has none."""
    after: list[str]
    has_class: bool
    folders: list[str]
    under_class: bool
    """Whether `folders` ends in subfolders of the class's own folder."""


def clip_name(path: Path) -> str:
    """A file's name without its extension. A folder of images has none to lose."""
    return path.name if path.is_dir() else path.stem


def scanned_recording(path: Path) -> str | None:
    """The recording that a clip was cut from, if it still has the name that a scan gave it."""
    match = _EVENT.fullmatch(path.stem)
    return match[1] if match else None


def find_clues(paths: Sequence[Path], labels: Sequence[str]) -> list[list[Clue]]:
    """For each clip, what its path says of who is in it: nothing, one clue, or rival clues."""
    recordings = [scanned_recording(path) for path in paths]
    sources = [
        path.with_name(f"{recording}.mp4") if recording else path
        for path, recording in zip(paths, recordings, strict=True)
    ]
    if recordings[0] and len(set(recordings)) == 1:  # a name that all share tells nobody apart
        return _read_clues([path.with_name("clip.mp4") for path in paths], labels)
    clues = _read_clues(sources, labels)
    shared: dict[str, dict[Clue, None]] = defaultdict(dict)
    for recording, found in zip(recordings, clues, strict=True):
        if recording:
            shared[recording] |= dict.fromkeys(found)
    return [
        (list(shared[recording]) or [Clue("scanned recording", recording)]) if recording else found
        for recording, found in zip(recordings, clues, strict=True)
    ]


def _read_clues(paths: Sequence[Path], labels: Sequence[str]) -> list[list[Clue]]:
    parents = [Path(os.path.normpath(path.absolute())).parent for path in paths]
    root = os.path.commonpath(parents)
    names = [
        _read_name(clip_name(path), parent.relative_to(root).parts, label)
        for path, parent, label in zip(paths, parents, labels, strict=True)
    ]
    words = [_letters(name.before + name.after) for name in names]
    has_class = [name.has_class for name in names]
    people = _recurring(words, has_class, labels)
    rest = [[w for w in own if w != person] for own, person in zip(words, people, strict=True)]
    others = _recurring(rest, has_class, labels)
    codes = [_coded_person(name) for name in names]
    sources = _recurring([_cut_from(name) for name in names], [True] * len(names), labels)
    numbers = _recurring([_leading_numbers(name) for name in names], [False] * len(names), labels)
    folders = _recurring([n.folders for n in names], [n.under_class for n in names], labels)

    # People tend to outnumber places and sessions, so a word with as many values is a rival.
    name_is_rival = _variety(people) >= (_variety(codes) or _variety(folders))
    name_is_rival = name_is_rival or (not any(codes) and are_places(folders))
    paired = [person for person, other in zip(people, others, strict=True) if other]
    other_is_rival = _variety(others) >= _variety(paired) or are_places(paired)
    # A place that heads the name says nothing against a numbered person.
    may_lead = not (any(codes) and are_places(people))

    clues = []
    for path, label, name, person, other, code, number, folder, source in zip(
        paths, labels, names, people, others, codes, numbers, folders, sources, strict=True
    ):
        if sure := _published(loose(clip_name(path)), label) or _numbered_person(name):
            clues.append([sure])
            continue
        found = []
        if code:
            found.append(code)
        elif folder:
            found.append(Clue("subfolder", folder))
        leads = may_lead and name.has_class and _letters(name.before)[:1] == [person]
        leads = leads and not _CODE.fullmatch(name.before[0])
        if person and (not found or leads or name_is_rival):
            found.append(Clue("name in the file name", person))
        if other and other_is_rival and name.has_class:
            found.append(Clue("second name in the file name", other))
        if number and not found:
            found.append(Clue("number before the class", number))
        if source and not found:
            found.append(Clue("source video", source))
        unused = {person, other} - {clue.name for clue in found} if found else set()
        clues.append(found + [Clue("word", word, True) for word in sorted(filter(None, unused))])
    return clues


def _variety(picks: Sequence[Clue | str | None]) -> int:
    return len(set(picks) - {None})


def _words(text: str) -> str:
    """`DariaWalk_01` as `daria walk 01`."""
    return " ".join(re.findall(r"[^\W_]+", loose(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))))


def _class_pattern(label: str, gap: str) -> str:
    """Matches the class however its words are joined."""
    return gap.join(_words(label).replace(" ", "")) or "(?!)"


def _read_name(stem: str, folders: Sequence[str], label: str) -> _Name:
    own_class = _class_pattern(label, " ?")
    text = _words(stem)
    cuts = list(re.finditer(rf"\b{own_class}(?=\b|(?<=\D)\d)", text))
    before, after = (text[: cuts[-1].start()], text[cuts[-1].end() :]) if cuts else (text, "")
    places = [_words(folder) for folder in folders]
    is_class = [bool(re.fullmatch(own_class, place)) for place in places]
    return _Name(
        before.split(),
        after.split(),
        has_class=bool(cuts),
        folders=[
            place
            for place, skip in zip(places, is_class, strict=True)
            if not skip and not _NOBODY.fullmatch(place)
        ],
        under_class=any(is_class[:-1]),
    )


def _published(stem: str, label: str) -> Clue | None:
    if match := _UCF.search(stem):
        return Clue("UCF group", f"g{int(match[1] or match[2]):02}")
    if match := _KINETICS.fullmatch(stem):
        return Clue("Kinetics source video", match[1])
    if match := _HMDB.match(stem):
        own_class = _class_pattern(label, "_?")
        source = re.fullmatch(rf"(.+?)_(?:{own_class}|[^_]+)", match[1])
        return Clue("HMDB source video", source[1] if source else match[1])
    return None


def _numbered_person(name: _Name) -> Clue | None:
    for text in (" ".join(name.before), " ".join(name.after), *name.folders):
        if match := _PERSON.search(text):
            return Clue("person number", f"{match[1]}{int(match[2]):02}")
    return None


def _coded_person(name: _Name) -> Clue | None:
    words = name.before + name.after + " ".join(name.folders).split()
    if match := _SUB.search(" ".join(words)):
        return Clue("person number", f"sub{int(match[1]):02}")
    codes = "".join(word for word in words if _CODE.fullmatch(word))
    for letter in "ps":  # where there are both, s is the session or the set-up
        if match := re.search(rf"{letter}(\d+)", codes):
            return Clue("person number", f"{letter}{int(match[1]):02}")
    return None


def _letters(words: list[str]) -> list[str]:
    """The words that could be somebody's name, less any number at their end."""
    matches = (_WORD.fullmatch(word) for word in words if not _NOBODY.fullmatch(word))
    return [match[1] for match in matches if match]


def _leading_numbers(name: _Name) -> list[str]:
    digits = re.findall(r"\d+", " ".join(name.before)) if name.has_class else []
    digits.sort(key=lambda number: len(number) >= 6)  # dates and times of day come last
    return [number.lstrip("0") or "0" for number in digits]


def _cut_from(name: _Name) -> list[str]:
    """The numbered recording that the clip is a numbered piece of."""
    match = _PIECE.fullmatch(" ".join(name.before + name.after))
    return [match[1]] if match else []


def _recurring(
    candidates: Sequence[list[str]], beside_class: Sequence[bool], labels: Sequence[str]
) -> list[str | None]:
    """Picks from each clip's candidates the first that recurs as a person's name would.

    That is in several classes or, if it stands beside the class and so cannot be another word for
    it, in several clips of one class but not in all. What nearly every clip has comes last.
    """
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for words, label in zip(candidates, labels, strict=True):
        for word in set(words):
            seen[word][label] += 1
    class_sizes = Counter(labels)
    clips = {word: classes.total() for word, classes in seen.items()}

    picks = []
    for words, beside, label in zip(candidates, beside_class, labels, strict=True):
        usable = [
            word
            for word in words
            if clips[word] < len(labels)
            and (len(seen[word]) > 1 or (beside and 1 < clips[word] < class_sizes[label]))
        ]
        picks.append(min(usable, key=lambda word: clips[word] > 0.8 * len(labels), default=None))
    # One word on nearly all clips, and none on the odd rest, is a fixed prefix.
    named = [pick for pick in picks if pick]
    if len(set(named)) == 1 and len(named) > 0.8 * len(labels):
        return [None] * len(picks)
    return picks
