"""Telling what kind of source has been named, and opening it."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

import numpy as np

from kinetrace.checks import check_number
from kinetrace.errors import DtypeError, VideoError, redact
from kinetrace.video.clip import Clip, FileLike, VideoLike, as_clip, frames_of, rate_of
from kinetrace.video.container import is_folder
from kinetrace.video.footage.array import ArrayFootage
from kinetrace.video.footage.base import Footage
from kinetrace.video.footage.coded import CodedFootage
from kinetrace.video.footage.file import FileSource
from kinetrace.video.footage.images import ImageFootage
from kinetrace.video.footage.live import open_url
from kinetrace.video.footage.pipe import PipeSource
from kinetrace.video.footage.source import Source
from kinetrace.video.footage.url import Address, is_url, printable

FootageLike: TypeAlias = VideoLike | BinaryIO


def open_footage(
    source: FootageLike,
    *,
    fps: float | None = None,
    timeout: float = 10.0,
    give_up: float | None = None,
    certificate: str | os.PathLike[str] | None = None,
    keep: bool = False,
    notify: Callable[[str], None] | None = None,
) -> Footage:
    """Opens a file, a Clip, a pipe ("-" is stdin), a file object, a URL, an array or a folder.

    `fps` is the rate of an array, or of a folder's images.

    `timeout` seconds without video are a break, after which a live source reconnects. `give_up`
    seconds without it are a VideoError. `keep` allows excerpts. `notify` is given a line for each
    piece of news, on the thread that iterates.

    `certificate` is the file of the one certificate that an https or rtsps server must show.
    """
    rate = rate_of(source, fps)
    timeout = check_number("timeout", timeout, 0.01, 1800)
    if give_up is not None:
        give_up = check_number("give_up", give_up, 0.01, np.inf)
    if (frames := frames_of(cast(VideoLike, source))) is not None:
        return ArrayFootage(frames, rate, keep)
    video = cast(FileLike | BinaryIO, source)
    if _names_folder(video):
        return ImageFootage(as_clip(cast(FileLike, video)), rate, keep, notify)
    if isinstance(source, str) and is_url(source):
        opened = open_url(Address(source, certificate), timeout)
    else:
        opened = _open(video)
    return CodedFootage(opened, timeout, give_up, keep, notify)


def _names_folder(source: FileLike | BinaryIO) -> bool:
    if isinstance(source, str) and (source in ("", "-") or is_url(source)):
        return False
    return isinstance(source, str | os.PathLike | Clip) and is_folder(as_clip(source).path)


def _open(source: FileLike | BinaryIO) -> Source:
    if isinstance(source, str) and source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise VideoError("stdin: nothing is piped in")
        return PipeSource(sys.stdin.buffer, "stdin", owned=False)
    if isinstance(source, io.TextIOBase):
        raise DtypeError("a video's file object must be binary, as from open(path, 'rb')")
    if hasattr(source, "read"):
        return _open_object(cast(BinaryIO, source))
    clip = as_clip(source)
    if not os.path.lexists(clip.path):
        # It may be a mistyped URL, password and all.
        typed = source if isinstance(source, str) else str(clip.path)
        raise VideoError(f"{redact(typed)}: no such file")
    if (clip.start, clip.end) == (None, None) and clip.path.is_fifo():
        return _open_fifo(clip.path)
    return FileSource(clip)


def _open_object(file: BinaryIO) -> Source:
    name = getattr(file, "name", None)
    name = redact(name) if isinstance(name, str) else "stream"
    if getattr(file, "closed", False):
        raise VideoError(f"{name}: the file object is closed")
    return PipeSource(file, name, owned=False)


def _open_fifo(path: Path) -> Source:
    name = printable(str(path))
    try:
        # Otherwise opening would wait for a writer, and could not be stopped.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise VideoError(f"{name}: {error.strerror}") from error
    return PipeSource(os.fdopen(descriptor, "rb", buffering=0), name, owned=True)
