"""A folder of numbered images: which files are frames, how far apart, and their pixels."""

import io
import re
import struct
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePath
from statistics import median_low

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.video.clip import Color, Pixels
from kinetrace.video.container import check_file, check_frame_size, is_video_name
from kinetrace.video.limits import FRAME_LIMIT, MAX_FRAME_PIXELS

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff"}
    | {".webp"}
)
# In lengths of the whole sequence. Past a longer gap lies another sequence, or a stray image.
_LONGEST_GAP = 10
_NUMBER = re.compile("[0-9]+")
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")
# Four channels of 16 bits, uncompressed, with room to spare.
_MOST_BYTES = 9 * MAX_FRAME_PIXELS
_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, LookupError, OverflowError, struct.error)
_ORIENTATION_TAG = 0x112
# For each EXIF orientation: whether to transpose, and then the step through rows and columns.
_UPRIGHT = (0, 1, 1)
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1)}
_TURNS |= {7: (1, -1, -1), 8: (1, -1, 1)}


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


def decode_image(path: Path, color: Color = "gray") -> Pixels:
    """The upright picture, whatever its extension says. It must be whole.

    It is grey or RGB as it is stored, but a JPEG gives only its luma if `color` is "gray".
    """
    from PIL import Image, UnidentifiedImageError

    too_large = VideoError(f"{path}: is too large for an image within {FRAME_LIMIT}")
    if check_file(path).st_size > _MOST_BYTES:
        raise too_large
    try:
        data = path.read_bytes()
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            check_frame_size(path, image.height, image.width)
            if image.mode == "F" or (image.mode, image.format) == ("I", "TIFF"):
                raise VideoError(f"{path}: its pixels are signed or 32-bit, and have no set range")
            if image.format == "PNG":
                # Decoding does not look at the checksums.
                Image.open(io.BytesIO(data), formats=_FORMATS).verify()
            image.draft("L" if color == "gray" else "RGB", image.size)
            image.load()
            image.info.pop("transparency", None)
            if image.mode.startswith("I"):
                pixels = ((np.asarray(image, np.uint32) + 128) // 257).astype(np.uint8)
            else:
                pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
            turn = _UPRIGHT
            # Damage to the EXIF data harms no pixel.
            with suppress(*_DAMAGE):
                turn = _TURNS.get(image.getexif().get(_ORIENTATION_TAG, 1), _UPRIGHT)
    except UnidentifiedImageError:
        raise VideoError(f"{path}: not an image, or its header is damaged") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except _DAMAGE as error:
        raise VideoError(f"{path}: damaged or truncated: the image cannot be decoded") from error
    return (pixels.swapaxes(0, 1) if turn[0] else pixels)[:: turn[1], :: turn[2]]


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
