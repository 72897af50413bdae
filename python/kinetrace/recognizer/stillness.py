"""Which classes are still, and what a clip is called when nothing moves in it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.extraction import Record
from kinetrace.recognizer.sampling import spread_over
from kinetrace.results import UNKNOWN, Prediction

# Of each class, the clips that training looks at to tell whether it is a class of still clips.
_STILL_SAMPLE = 5


def mostly_still(
    records: Sequence[Record],
    numbers: NDArray[np.intp],
    find_movement: Callable[[Sequence[Record]], list[bool]],
) -> list[int]:
    """The classes in at least half of whose clips nothing moves."""
    classes = range(numbers.max() + 1)
    rows = np.concatenate(
        [spread_over(np.flatnonzero(numbers == number), _STILL_SAMPLE) for number in classes]
    )
    moves = find_movement([records[row] for row in rows])
    moving = np.bincount(numbers[rows], moves) / np.bincount(numbers[rows])
    return [number for number in classes if moving[number] <= 0.5]


def prediction_for(
    classes: NDArray[Any],
    still_classes: Sequence[Any],
    probabilities: NDArray[np.float64],
    familiarity: float,
    moves: bool,
) -> Prediction:
    """A clip in which nothing moves is named only by a class that was taught with such clips."""
    nearest, score = classes[probabilities.argmax()].item(), float(probabilities.max())
    cause = None
    if moves:
        cause = "unfamiliar" if familiarity < 0 else None
    elif nearest in still_classes:
        familiarity = max(familiarity, 0.0)
    else:
        cause, score = "still", 0.0
    label = UNKNOWN if cause else nearest
    return Prediction(label, score, nearest, probabilities, familiarity, moves, cause)
