"""Where a video's features go, so that they never take the place of another file."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kinetrace.cli.paths import VideoFile
from kinetrace.files import atomic_write


def output_names(videos: Sequence[VideoFile], suffix: str) -> list[Path]:
    """A video's own name with `suffix`. Namesakes keep the folders and extensions that differ."""
    names = [video.name.parent / (_stem(video) + suffix) for video in videos]
    sources = [Path(os.path.normpath(Path(video.path).absolute())) for video in videos]
    keys = [unicodedata.normalize("NFC", str(name)).casefold() for name in names]
    uses = Counter(key for key, _ in set(zip(keys, sources, strict=True)))
    shared = [index for index, key in enumerate(keys) if uses[key] > 1]
    if shared:
        root = os.path.commonpath([sources[index].parent for index in shared])
        for index in shared:
            names[index] = Path(f"{sources[index].relative_to(root)}{suffix}")
    return names


def _stem(video: VideoFile) -> str:
    return video.name.name if Path(video.path).is_dir() else video.name.stem


def write_beside(target: Path, content: bytes) -> Path:
    """Writes `target`, or a name marked with the content's hash if it holds something else."""
    if target.exists() and not _holds(target, content):
        target = target.with_stem(f"{target.stem}-{hashlib.sha256(content).hexdigest()[:10]}")
    with atomic_write(target) as file:
        file.write(content)
    return target


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
