"""The versioned model file. docs/model-format.md describes it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinetrace._version import __version__
from kinetrace.errors import ModelError
from kinetrace.files import atomic_write
from kinetrace.storage.archive import ArchiveError, Arrays, read_archive, write_archive

FORMAT_VERSION = 1
_FORMAT = "kinetrace-model"

Scalar = TypeVar("Scalar", bound=np.generic)


def write_model(path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Arrays) -> None:
    stamp = {"format": _FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
    with atomic_write(path) as file:
        write_archive(file, {**stamp, **header}, arrays, compress=True)


def read_model(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Arrays]:
    """Raises `ModelError` with the cause alone, for the caller to put the path before."""
    file = Path(path)
    try:
        if file.exists() and not file.is_file():
            raise ModelError("not a model file: it is a folder or a device")
        if file.stat().st_size == 0:
            raise ModelError("the model file is empty")
        header, arrays = read_archive(file)
    except OSError as error:
        raise ModelError(f"cannot open the model: {error.strerror}") from error
    except ArchiveError as error:
        raise ModelError(f"not a kinetrace model, or a damaged one ({error})") from error
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise ModelError("not a kinetrace model")
    if header.get("format_version") != FORMAT_VERSION:
        raise ModelError(
            f"the model has format version {header.get('format_version')!r} and this release reads "
            f"version {FORMAT_VERSION}: upgrade kinetrace"
        )
    return header, arrays


def nested(parts: Mapping[str, Arrays]) -> Arrays:
    """Several owners' arrays as one set, each named `OWNER/NAME`."""
    return {f"{owner}/{name}": a for owner, arrays in parts.items() for name, a in arrays.items()}


def within(arrays: Arrays, owner: str) -> Arrays:
    """One owner's arrays out of a `nested` set."""
    prefix = f"{owner}/"
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def checked_array(
    arrays: Arrays, name: str, dtype: type[Scalar], *shape: int | None
) -> NDArray[Scalar]:
    """A model's array, if it is finite and has this type and shape (None: any length but 0)."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
        or array.size == 0
        or not np.isfinite(array).all()
    ):
        raise ModelError(f"the model is damaged: its array {name!r} is missing or malformed")
    return array
