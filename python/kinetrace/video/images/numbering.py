"""Which of a folder's files are frames, in what order, and how far apart."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path, PurePath
from statistics import median_low

from kinetrace.errors import VideoError
from kinetrace.video.container import is_video_name

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff"}
    | {".webp"}
)
# In lengths of the whole sequence. Past a longer gap lies another sequence, or a stray image.
_LONGEST_GAP = 10
_NUMBER = re.compile("[0-9]+")


def is_numbered_image(name: str) -> bool:
    path = PurePath(name.strip())
    is_image = path.suffix.lower() in IMAGE_SUFFIXES and not name.startswith(".")
    return is_image and _NUMBER.search(path.stem) is not None


def numbered_runs(names: Iterable[str]) -> list[list[str]]:
    """The sets of two or more images whose names differ only in their numbers."""
    runs = defaultdict(list)
    for name in filter(is_numbered_image, names):
        stem = unicodedata.normalize("NFC", PurePath(name).stem).casefold()
        runs[_NUMBER.sub("0", stem)].append(name)
    return [sorted(run, key=_numbers) for run in runs.values() if len(run) > 1]


def list_frames(folder: Path) -> list[tuple[float, Path]]:
    """Each frame's file, after its distance from the first in frames.

    The usual step from one number to the next is one frame, so a missing number leaves a gap.
    """
    names = _only_run(folder)
    counters = [row for row in zip(*map(_numbers, names), strict=True) if len(set(row)) > 1]
    for numbers in reversed(counters or [(0,) * len(names)]):
        for (before, name), (number, rival) in pairwise(zip(numbers, names, strict=True)):
            if number <= before:
                raise _several(folder, (name, rival))
    # Of numbers that rise together, such as a count and a time, the first is taken.
    numbers = counters[0]
    steps = [after - before for before, after in pairwise(numbers)]
    step, jump = median_low(steps), steps.index(max(steps))
    if steps[jump] > _LONGEST_GAP * step * len(names):
        raise _several(folder, names[jump : jump + 2])
    return [
        ((n - numbers[0]) / step, folder / name) for n, name in zip(numbers, names, strict=True)
    ]


def _only_run(folder: Path) -> list[str]:
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        raise VideoError(f"{folder}: {error.strerror}") from error
    if videos := [name for name in names if is_video_name(name) and not name.startswith(".")]:
        raise VideoError(f"{folder}: is a directory of videos; name one, such as {videos[0]}")
    runs = numbered_runs(names)
    if not runs:
        raise VideoError(
            f"{folder}: is a directory without numbered images (such as 1.png and 2.png), "
            "and not a video file"
        )
    if len(runs) > 1:
        raise _several(folder, [run[0] for run in runs[:2]])
    return runs[0]


def _numbers(name: str) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(PurePath(name).stem)]


def _several(folder: Path, examples: Iterable[str]) -> VideoError:
    return VideoError(
        f"{folder}: its images are not one numbered sequence ({' and '.join(examples)}); "
        "give each sequence a folder of its own"
    )
