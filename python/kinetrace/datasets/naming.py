"""Tells a clip's person or source video from how it is named and where it is filed.

Published schemes and tokens such as `person03` speak for themselves. A plain word or subfolder may
as well be a class or a fixed prefix, so it counts only by how it recurs over the whole dataset.
No reading is preferred to another: a clip gets a clue from every one that fits.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kinetrace.text import loose

PERSON_WORDS = (
    "person|subject|subj|participant|actor|performer|signer|user|volunteer|patient"
    "|athlete|player|student|speaker"
)

_UCF = re.compile(r"v_.+_g(\d+)_c\d+|^v_.+_(\d\d)_\d\d$")
_KINETICS = re.compile(r"([\w-]{11})_0\d{5}_0\d{5}")
_HMDB = re.compile(r"(.+)_[a-z]_[a-z]m_np\d+_[a-z]{2}_[a-z]{3}_\d+")
_NTU = re.compile(r"s\d{3}c\d{3}p(\d{3})r\d{3}a\d{3}")
_PERSON = re.compile(rf"\b({PERSON_WORDS}) ?(\d+)")
# Each may be a person, or else a subset, a session or a place: sub-04, s03, a01s03e02.
_CODE = re.compile(
    r"(?:\b|(?<=[a-z]\d)|(?<=[a-z]\d\d)|(?<=[a-z]\d{3}))"
    r"(sub ?|[ps])(\d{1,3})(?=(?:[a-z]\d{1,3})*\b)"
)
_PIECE = re.compile(r"(.*\d.*?) ?(?:clip|part|scene|seg|segment|chunk) ?\d+")  # vid12_clip3
# porch_at_00h01m12.4s_track7
_EVENT = re.compile(r"(.+)_at_\d{2,}h\d\dm\d\d\.\ds(?:_track-?\d+)?(?:-\d+)?")
_WORD = re.compile(r"([^\W\d]+)\d*")
_NOBODY = re.compile(  # what cameras, editors and people call files and folders
    r"(clip|vid|video|mov|movie|img|dsc|dscf|dscn|mvi|gopr|pxl|dji|rec|recording|file|data|sample"
    r"|take|trial|rep|part|cam|camera|view|copy|of|final|new|old|raw|edit|edited|trim|trimmed"
    r"|train|test|val|left|right|front|back|side|rgb|v|day|session|indoor|outdoor|slow|fast"
    r"|normal|scene|seg|segment|chunk)s? ?\d*"
)
_NEARLY_ALL = 0.8


class Clue(NamedTuple):
    scheme: str
    """How it was told, in words."""
    name: str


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

    @property
    def text(self) -> str:
        return " / ".join(map(" ".join, (self.before, self.after, *zip(self.folders))))


def clip_name(path: Path) -> str:
    """A file's name without its extension. A folder of images has none to lose."""
    return path.name if path.is_dir() else path.stem


def scanned_recording(path: Path) -> str | None:
    """The recording that a clip was cut from, if it still has the name that a scan gave it."""
    match = _EVENT.fullmatch(path.stem)
    return match[1] if match else None


def find_clues(
    paths: Sequence[Path], labels: Sequence[str], copies: Sequence[list[int]]
) -> list[list[Clue]]:
    """For each clip, all that its path may say of who is in it.

    `copies` are the sets of clips that show the same footage.
    """
    recordings = [scanned_recording(path) for path in paths]
    sources = [
        path.with_name(f"{recording}.mp4") if recording else path
        for path, recording in zip(paths, recordings, strict=True)
    ]
    if recordings[0] and len(set(recordings)) == 1:  # a name that all share tells nobody apart
        return _read_clues([path.with_name("clip.mp4") for path in paths], labels, copies)
    clues = _read_clues(sources, labels, copies)
    shared: dict[str, dict[Clue, None]] = defaultdict(dict)
    for recording, found in zip(recordings, clues, strict=True):
        if recording:
            shared[recording] |= dict.fromkeys(found)
    return [
        (list(shared[recording]) or [Clue("scanned recording", recording)]) if recording else found
        for recording, found in zip(recordings, clues, strict=True)
    ]


def _read_clues(
    paths: Sequence[Path], labels: Sequence[str], copies: Sequence[list[int]]
) -> list[list[Clue]]:
    parents = [Path(os.path.normpath(path.absolute())).parent for path in paths]
    root = os.path.commonpath(parents)
    names = [
        _read_name(clip_name(path), parent.relative_to(root).parts, label)
        for path, parent, label in zip(paths, parents, labels, strict=True)
    ]

    def reading(scheme: str, words: list[list[str]], beside: list[bool]) -> list[list[Clue]]:
        return [[Clue(scheme, word) for word in own] for own in _recurring(words, beside, labels)]

    has_class, under_class = [n.has_class for n in names], [n.under_class for n in names]
    words = reading("name in the file name", list(map(_plain_words, names)), has_class)
    folders = reading("subfolder", [_plain(name.folders) for name in names], under_class)
    numbers = reading("number before the class", list(map(_numbers, names)), [False] * len(names))
    sources = reading("source video", list(map(_cut_from, names)), [True] * len(names))
    guesses = [_numbered(_CODE, name) + folders[i] + words[i] for i, name in enumerate(names)]
    guesses = _unmarked(guesses, copies)
    return [
        _published(loose(clip_name(path)), labels[i])
        or _numbered(_PERSON, names[i])
        or guesses[i]
        or numbers[i][:1]
        or sources[i]
        for i, path in enumerate(paths)
    ]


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
    others = [place for place, skip in zip(places, is_class, strict=True) if not skip]
    return _Name(before.split(), after.split(), bool(cuts), others, any(is_class[:-1]))


def _published(stem: str, label: str) -> list[Clue]:
    if match := _UCF.search(stem):
        return [Clue("UCF group", f"g{int(match[1] or match[2]):02}")]
    if match := _KINETICS.match(stem):
        return [Clue("Kinetics source video", match[1])]
    if match := _NTU.match(stem):
        return [Clue("person number", f"p{int(match[1]):02}")]
    if match := _HMDB.match(stem):
        own_class = _class_pattern(label, "_?")
        source = re.fullmatch(rf"(.+?)_(?:{own_class}|[^_]+)", match[1])
        return [Clue("HMDB source video", source[1] if source else match[1])]
    return []


def _numbered(pattern: re.Pattern[str], name: _Name) -> list[Clue]:
    found = pattern.findall(name.text)
    return [Clue("person number", f"{word.strip()}{int(number):02}") for word, number in found]


def _plain(words: list[str]) -> list[str]:
    return [word for word in words if not (_NOBODY.fullmatch(word) or _CODE.fullmatch(word))]


def _plain_words(name: _Name) -> list[str]:
    """The words that could be somebody's name, less any number at their end.

    A short number at the very start, as in `07_walk_hall`, stands where a name would.
    """
    matches = map(_WORD.fullmatch, _plain(name.before + name.after))
    leads = re.match(r"\d{1,3} (?!\d)", name.text)
    return (_numbers(name)[:1] if leads else []) + [match[1] for match in matches if match]


def _numbers(name: _Name) -> list[str]:
    digits = re.findall(r"\d+", " ".join(name.before)) if name.has_class else []
    digits.sort(key=lambda number: len(number) >= 6)  # dates and times of day come last
    return [number.lstrip("0") or "0" for number in digits]


def _cut_from(name: _Name) -> list[str]:
    """The numbered recording that the clip is a numbered piece of."""
    match = _PIECE.fullmatch(" ".join(name.before + name.after))
    return [match[1]] if match else []


def _unmarked(clues: list[list[Clue]], copies: Sequence[list[int]]) -> list[list[Clue]]:
    """The clues less those that only tell copies apart, such as `original` and `mirrored`.

    A copy shows the same person as its original, so a word that is on one and not on the other
    is a mark, unless nothing else tells who is in them.
    """
    footage = [[set(clues[index]) for index in members] for members in copies]
    copied = {index for members in copies for index in members}
    footage += [[set(found)] for index, found in enumerate(clues) if index not in copied]
    seen_on = defaultdict(list)
    parting: Counter[Clue] = Counter()
    for versions in footage:
        found = set.union(*versions)
        parting.update(found - set.intersection(*versions))
        for clue in found:
            seen_on[clue].append(found)
    marks: set[Clue] = set()
    for clue in sorted(parting, key=lambda clue: (-len(seen_on[clue]), clue)):
        total = len(seen_on[clue])
        suspect = parting[clue] > _NEARLY_ALL * total or total > _NEARLY_ALL * len(footage)
        spare = 2 * sum(len(found - marks) > 1 for found in seen_on[clue]) > total
        if suspect and (spare or len(seen_on) - len(marks) == 1):
            marks.add(clue)
    if marks and len(seen_on) - len(marks) == 1:
        return [[] for _ in clues]
    return [[clue for clue in found if clue not in marks] for found in clues]


def _recurring(
    candidates: Sequence[list[str]], beside_class: Sequence[bool], labels: Sequence[str]
) -> list[list[str]]:
    """Those of each clip's candidates that recur as a person's name would.

    That is in several classes or, if it stands beside the class and so cannot be another word for
    it, in several clips of one class but not in all.
    """
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for words, label in zip(candidates, labels, strict=True):
        for word in set(words):
            seen[word][label] += 1
    class_sizes = Counter(labels)
    clips = {word: classes.total() for word, classes in seen.items()}
    common = {word for word in clips if clips[word] > _NEARLY_ALL * len(labels)}

    picks = []
    for words, beside, label in zip(candidates, beside_class, labels, strict=True):
        usable = [
            word
            for word in words
            if clips[word] < len(labels)
            and (len(seen[word]) > 1 or (beside and 1 < clips[word] < class_sizes[label]))
        ]
        picks.append([word for word in usable if word not in common] or usable)
    # Words on nearly all clips, with none on the odd rest, are a fixed prefix.
    return picks if set().union(*picks) - common else [[] for _ in picks]
