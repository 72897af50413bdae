"""Tensors as arrays, through DLPack, so that torch is never imported for them."""

from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import DtypeError

Other = TypeVar("Other")


class Tensor(Protocol):
    def __dlpack__(self) -> Any: ...


def as_array(value: Other | Tensor) -> Other | NDArray[Any]:
    """A tensor as an array that shares its memory, and anything else as it is."""
    given: Any = value
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return given  # type: ignore[no-any-return]
    try:
        return np.from_dlpack(given)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise DtypeError(
            "a tensor must be dense, on the CPU, and uint8 (bool for masks), "
            f"got {given.dtype} on {given.device}"
        ) from error
