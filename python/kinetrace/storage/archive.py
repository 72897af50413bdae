"""A zip file of one JSON header and named `.npy` arrays.

An array whose name ends in `.safetensors` or `.json` is the bytes of such a file, kept as one.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

MAX_UNPACKED_BYTES = 2 << 30
MAX_HEADER_BYTES = 4 << 20
_HEADER = "header.json"
_VERBATIM = (".safetensors", ".json")


class ArchiveError(Exception):
    """The file is not a whole archive."""


class TooLargeError(ArchiveError):
    """The archive is past a limit."""


def write_archive(
    file: BinaryIO, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], *, compress: bool
) -> list[zipfile.ZipInfo]:
    """Equal contents give equal bytes, as members carry no date."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            if name.endswith(_VERBATIM):
                archive.writestr(zipfile.ZipInfo(name), array.data)
                continue
            member = io.BytesIO()
            np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)
            method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getbuffer(), method, 1)
    return archive.infolist()


def read_archive(path: Path, names: Collection[str] | None = None) -> tuple[Any, Arrays]:
    """Read the header, and the arrays called `names` or all of them. Checksums are verified."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_members(archive.infolist(), os.fstat(file.fileno()).st_size)
                header = json.loads(_read_member(archive, _HEADER))
                if names is None:
                    names = [n.removesuffix(".npy") for n in archive.namelist() if n != _HEADER]
                return header, {n: _read_array(archive, n) for n in names}
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            OSError,
            OverflowError,
            RuntimeError,
            SyntaxError,
            TokenError,
            TypeError,
            ValueError,
        ) as error:
            raise ArchiveError(str(error).partition("\n")[0] or "it ends early") from error


def check_limits(members: list[zipfile.ZipInfo]) -> None:
    """Raises `TooLargeError` from the declared sizes, before anything is unpacked."""
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise TooLargeError(f"it unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
    if any(m.filename == _HEADER and m.file_size > MAX_HEADER_BYTES for m in members):
        raise TooLargeError(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MiB")


def _check_members(members: list[zipfile.ZipInfo], file_size: int) -> None:
    check_limits(members)
    # Either would have the same bytes unpacked many times, whatever the sizes add up to.
    if len({member.filename.removesuffix(".npy") for member in members}) < len(members):
        raise ValueError("two of its members have one name")
    if sum(member.compress_size for member in members) > file_size:
        raise ValueError("its members do not fit in it")
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it uses an unknown compression method")


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Asking for the declared size keeps a member that lies about it from filling memory.
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    if name.endswith(_VERBATIM):
        return np.frombuffer(_read_member(archive, name), np.uint8)
    return _parse_array(_read_member(archive, f"{name}.npy"))


def _parse_array(data: bytes) -> NDArray[Any]:
    # np.load would allocate whatever shape the array's header claims.
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in "biuf":
        raise ValueError("an array does not hold plain numbers")
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape)
