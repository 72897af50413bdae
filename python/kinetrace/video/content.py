"""What a video's path holds, whether it names a file or a folder of images."""

import hashlib
from pathlib import Path

from kinetrace.errors import VideoError
from kinetrace.video.container import is_folder
from kinetrace.video.images import list_frames


def source_files(path: Path) -> list[Path]:
    """The regular files that are read for this video. It has none if it cannot be found."""
    try:
        files = [file for _, file in list_frames(path)] if is_folder(path) else [path]
        return [file for file in files if file.is_file()]
    except (OSError, VideoError):
        return []


def content_digest(path: Path) -> str | None:
    """The same for two videos only if their bytes are. None if they cannot be read."""
    try:
        if not is_folder(path):
            return _file_digest(path)
        frames = [(place, _file_digest(file)) for place, file in list_frames(path)]
    except (OSError, VideoError):
        return None
    return f"images {hashlib.sha256(repr(frames).encode()).hexdigest()}"


def _file_digest(path: Path) -> str:
    if not path.is_file():
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
