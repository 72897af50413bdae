"""Tensors as arrays, through DLPack, so that torch is never imported for them."""

from typing import Any, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import DtypeError

Other = TypeVar("Other")


class Tensor(Protocol):
    def __dlpack__(self) -> Any: ...


@overload
def as_array(value: NDArray[Any] | Tensor) -> NDArray[Any]: ...
@overload
def as_array(value: Other) -> Other: ...
def as_array(value: Any) -> Any:
    """A tensor as an array that shares its memory, and anything else as it is."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return value
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise DtypeError(
            "a tensor must be dense, on the CPU, and uint8 (bool for masks), "
            f"got {value.dtype} on {value.device}"
        ) from error
