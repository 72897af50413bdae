"""Labels and groups as numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import DatasetError
from kinetrace.results import UNKNOWN


def encode(what: str, values: Iterable[Any], count: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct values in order, and each value's place among them."""
    items = [values] if isinstance(values, str) else list(values)
    if len(items) != count:
        raise DatasetError(f"got {count} videos and {len(items)} {what}")
    array = np.array(items) if all(np.isscalar(item) for item in items) else np.array(None)
    texts = array.dtype.kind == "U" and all(isinstance(item, str) for item in items)
    if not texts and not (array.dtype.kind in "biuf" and np.isfinite(array).all()):
        raise DatasetError(f"{what} must be all text or all numbers, with none missing")
    return np.unique(array, return_inverse=True)


def no_class(classes: NDArray[Any]) -> NDArray[Any]:
    """A label of the same kind as the classes that is none of them."""
    if classes.dtype.kind == "U":
        return np.array(UNKNOWN)
    return np.array(classes[0].item() - 1 if -1 in classes.tolist() else -1)
