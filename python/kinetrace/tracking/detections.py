"""Boxes from other people's detectors and trackers: MOTChallenge text, and arrays."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinetrace.errors import DtypeError, InputError, input_path
from kinetrace.files import read_lines
from kinetrace.results import Box
from kinetrace.text import printable
from kinetrace.video.clip import Size

Rows: TypeAlias = NDArray[np.float64]
BoxesLike: TypeAlias = str | os.PathLike[str] | ArrayLike | Iterable[ArrayLike | None]

NO_ID = -1
# In pixels. Single precision must still tell a box's two sides apart.
_FARTHEST, _THINNEST = 1e6, 0.5
# How many boxes must look wrong for a note: a number, and a share.
_ENOUGH, _MOST_OUTSIDE = 20, 0.1
_LARGEST_WHOLE = 2**53
_ROW = "frame, id, x, y, width, height and perhaps a score"
_NUMBER = re.compile(r"[-+]?\d[\d.e+]*")
# Where each heading belongs. Those of corners and centres belong nowhere.
_COLUMNS = {
    name: place
    for place, names in (
        (0, "frame frameid framenumber"),
        (1, "id track trackid trackerid identity"),
        (2, "x left x1 xmin"),
        (3, "y top y1 ymin"),
        (4, "w width"),
        (5, "h height"),
        (None, "x2 y2 xmax ymax right bottom cx cy xcenter ycenter score conf confidence"),
    )
    for name in names.split()
}


class Detections:
    """Each frame's boxes, as `Tracker.push` takes them.

    Args:
        boxes: a MOTChallenge text file; one array of such rows, whose frames count from 1; or an
            array for each frame in turn, as `Tracker.push` takes it.
    """

    frames: int
    """How many frames there are up to the last one that has a box."""

    def __init__(self, boxes: BoxesLike) -> None:
        if isinstance(boxes, str | os.PathLike):
            rows = _read(input_path(boxes))
        elif _is_table(boxes):
            rows = _from_table(_numbers(boxes), lambda index: f"row {index} of boxes")
        elif isinstance(boxes, Iterable) and not isinstance(boxes, bytes | dict):
            rows = _from_frames(boxes)
        else:
            raise DtypeError(f"boxes must be a path or arrays, not {type(boxes).__name__}")
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        if (rows[:, 6] != NO_ID).any():
            rows = rows[rows[:, 6] != NO_ID]
        rows[:, 5] = _from_0_to_1(rows[:, 5])
        self._numbers, self._boxes = rows[:, 0].astype(np.int64), rows[:, 1:]
        self.frames = int(self._numbers[-1]) + 1 if len(rows) else 0

    def at(self, number: int) -> Rows:
        """(N, 6): x, y, width, height, score and id, in the frame of this number from 0."""
        start, stop = np.searchsorted(self._numbers, (number, number + 1))
        return self._boxes[start:stop]

    def misfit(self, size: Size) -> str | None:
        """A note, if the boxes do not look as if they were found in a picture of this size."""
        corners, sides, picture = self._boxes[:, :2], self._boxes[:, 2:4], size[::-1]
        if not len(corners):
            return "no boxes are given, so nobody is followed"
        if len(corners) >= _ENOUGH and (sides > corners).all():
            return "the boxes look like pairs of corners; give x, y, width and height"
        centres = corners + sides / 2
        if ((centres < 0) | (centres > picture)).any(axis=1).mean() > _MOST_OUTSIDE:
            return (
                f"many boxes lie outside the picture of {size[1]}x{size[0]}; "
                "give x, y, width and height in this video's pixels"
            )
        return None


def mot_line(number: int, track: int, box: Box, arrived: bool) -> str:
    """A row of MOTChallenge text for the frame of this number from 0."""
    place = ",".join(f"{value:.2f}" for value in box)
    return f"{number + 1},{track},{place},{1 if arrived else 0.5:.3f},-1,-1,-1\n"


def check_boxes(boxes: ArrayLike, name: str = "boxes") -> Rows:
    """One frame's boxes as a new (N, 6) array, less those that have no area."""
    given = _numbers(boxes, name)
    if given.size == 0:
        return np.empty((0, 6))
    if given.ndim != 2 or not 4 <= given.shape[1] <= 6:
        raise InputError(
            f"{name} must be rows of x, y, width, height and perhaps a score and an id, "
            f"not an array of shape {given.shape}"
        )
    rows = np.empty((len(given), 6))
    rows[:, 4:] = 1, NO_ID
    rows[:, : given.shape[1]] = given
    return rows[_check(rows, np.zeros(len(rows)), lambda index: f"row {index} of {name}")]


def _numbers(given: object, name: str = "boxes") -> Rows:
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DtypeError(f"{name} must be an array of numbers: {error}") from None


def _is_table(boxes: object) -> bool:
    if not isinstance(boxes, list | tuple):
        return getattr(boxes, "ndim", None) == 2
    first = boxes[0] if boxes else None
    return isinstance(first, list | tuple | np.ndarray) and len(first) > 0 and np.isscalar(first[0])


def _check(boxes: Rows, frames: Rows, where: Callable[[int], str]) -> NDArray[np.bool_]:
    """Refuses rows of (N, 6) that cannot be right. Tells which of the others have an area."""
    ids = boxes[:, 5]
    order = np.lexsort((ids, frames))
    again = np.zeros(len(boxes), bool)
    with np.errstate(invalid="ignore"):
        again[order[1:]] = (np.diff(ids[order]) == 0) & (np.diff(frames[order]) == 0)
    for wrong, fault in (
        (~np.isfinite(boxes).all(axis=1), "has a value that is not a finite number"),
        ((np.abs(boxes[:, :4]) > _FARTHEST).any(axis=1), "is far outside any picture"),
        ((boxes[:, 2:4] < 0).any(axis=1), "has a negative width or height"),
        (~_is_whole(ids, NO_ID), "has an id that is neither a whole number from 0 nor -1"),
        (again & (ids != NO_ID), "repeats an id in its frame; write -1 for boxes without one"),
    ):
        if wrong.any():
            raise InputError(f"{where(int(wrong.argmax()))} {fault}")
    if len(boxes) and 0 < boxes[:, :4].max() <= 1:
        raise InputError(f"{where(0)} is in shares of the picture, but boxes must be in pixels")
    return np.minimum(boxes[:, 2], boxes[:, 3]) >= _THINNEST


def _is_whole(values: Rows, least: int) -> NDArray[np.bool_]:
    return np.asarray(values == np.floor(values).clip(least, _LARGEST_WHOLE))


def _from_frames(frames: Iterable[object]) -> Rows:
    """Like `_from_table`, it gives rows of frame from 0, x, y, width, height, score and id."""
    rows = [np.empty((0, 7))]
    for number, boxes in enumerate(frames):
        if boxes is not None:
            name = f"boxes[{number}]"
            rows.append(np.insert(check_boxes(_numbers(boxes, name), name), 0, number, axis=1))
    return np.concatenate(rows)


def _from_table(table: Rows, where: Callable[[int], str]) -> Rows:
    if table.size == 0:
        return np.empty((0, 7))
    if table.ndim != 2 or table.shape[1] < 6:
        raise InputError(
            f"one array of boxes must have rows of {_ROW}, not the shape {table.shape}; "
            "or give a list with an array for each frame"
        )
    frames, ids = table[:, 0], table[:, 1]
    if (wrong := ~_is_whole(frames, 0)).any():
        raise InputError(f"{where(int(wrong.argmax()))} does not begin with a frame's number")
    scores = table[:, 6] if table.shape[1] > 6 else np.ones(len(table))
    # Some programs count frames from 0, which shows if the first has a box.
    rows = np.column_stack([frames - min(frames.min(), 1), table[:, 2:6], scores, ids])
    kept = _check(rows[:, 1:], frames, where)
    if scores.any():
        kept &= (scores != 0) | (ids == NO_ID)  # Ground truth marks with 0 what is not scored.
    return rows[kept]


def _read(path: Path) -> Rows:
    """Comments, empty rows, and a title and a header above the boxes are passed over."""
    name = printable(path)
    table, numbers, headed = [], [], False
    title = None  # The first line that is none of the other kinds.
    for number, line in enumerate(read_lines(path, InputError), 1):
        fields, place = _fields(line), f"{name}, line {number}"
        if _is_header(fields, place):
            headed = True
        elif any(fields) and not fields[0].startswith("#"):
            try:
                table.append(_row(fields))
                numbers.append(number)
            except ValueError:
                error = InputError(f"{place}: expected {_ROW}, not {line.strip()[:60]!r}")
                if table or _NUMBER.fullmatch(fields[0]):
                    raise error from None
                title = title or error
    if title and not table and not headed:
        raise title
    return _from_table(np.array(table), lambda index: f"{name}, line {numbers[index]}: the box")


def _fields(line: str) -> list[str]:
    line = line.replace('"', "").rstrip()
    for separator in ";\t|":
        if separator in line:  # A comma is then a decimal one.
            return [field.strip() for field in line.replace(",", ".").split(separator)]
    return [field.strip() for field in line.split("," if "," in line else None)]


def _is_header(fields: list[str], place: str) -> bool:
    """Refuses one whose columns are not MOTChallenge's, as its numbers would be misread."""
    if len(fields) < 5 or _NUMBER.fullmatch(fields[0]):
        return False
    names = [re.sub(r"[\W_]|bb(ox)?|box|px", "", field.lower()) for field in fields[:6]]
    places = [(at, _COLUMNS[name]) for at, name in enumerate(names) if name in _COLUMNS]
    if len(places) < 2:
        return False
    if wrong := [at for at, right in places if at != right]:
        raise InputError(
            f"{place}: column {wrong[0] + 1} is {fields[wrong[0]]!r}, but they must be {_ROW}"
        )
    return True


def _row(fields: list[str]) -> list[float]:
    frame, identity, x, y, width, height, *rest = fields
    score = rest[0] if rest and rest[0] else 1
    return [float(value) for value in (frame, identity or NO_ID, x, y, width, height, score)]


def _from_0_to_1(scores: Rows) -> Rows:
    """Scores on any scale, such as percent or a classifier's margin."""
    if len(scores) == 0 or scores.min() == scores.max():
        return np.ones_like(scores)
    if scores.min() >= 0 and scores.max() <= 1:
        return scores
    raised: Rows = scores - min(scores.min(), 0)
    return np.minimum(raised / (np.percentile(raised, 95) or raised.max()), 1)
