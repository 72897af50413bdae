"""Where a video's features go, so that they never take the place of another file."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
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


def write_beside(target: Path, contents: Mapping[str, bytes]) -> Path:
    """Writes each content under `target`'s name plus its key, and returns the `target` used.

    If any of those files holds something else, all take a name marked with the contents' hash.
    """
    if any(_differs(Path(f"{target}{ending}"), content) for ending, content in contents.items()):
        mark = hashlib.sha256(b"".join(contents.values())).hexdigest()[:10]
        target = target.with_stem(f"{target.stem}-{mark}")
    for ending, content in contents.items():
        with atomic_write(Path(f"{target}{ending}")) as file:
            file.write(content)
    return target


def _differs(path: Path, content: bytes) -> bool:
    same = path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    return path.exists() and not same
