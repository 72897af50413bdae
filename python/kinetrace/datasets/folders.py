"""Videos in folders, and datasets with one folder a class."""

import re
from collections.abc import Iterator
from pathlib import Path

from kinetrace.datasets.dataset import Dataset
from kinetrace.datasets.image_folders import find_image_folders
from kinetrace.datasets.naming import PERSON_WORDS, scanned_recording
from kinetrace.errors import DatasetError
from kinetrace.results import MOVEMENT, UNKNOWN
from kinetrace.text import counted, loose, some, unify
from kinetrace.video import Clip
from kinetrace.video.container import is_video_name as is_video_name
from kinetrace.video.images import is_numbered_image

_SYSTEM_LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "@eadir"}
# What top folders may be in place of classes, and how such a dataset is given.
_NOT_CLASSES = {
    r"((train|test)(ing)?|val(id(ation)?)?|dev(el(opment)?)?|eval(uation)?|holdout)"
    r"( ?(set|data|split|videos|clips))? ?\d*|(fold|split) ?\d+": (
        "the parts of a split; name the folder that holds the class folders, or list the clips in "
        "a CSV with the columns path, label and split"
    ),
    rf"({PERSON_WORDS}|sub|s|p|session|ses|camera|cam) ?\d+|({PERSON_WORDS}) [a-z]": (
        "people or sessions; put the class folders on top, as in walk/S01/1.mp4, or list the clips "
        "in a CSV with the columns path, label and group"
    ),
    r"originals?|mirror(ed)?|flipped|augmented|resized|copies": (
        "versions of the same clips; name the folder that holds the class folders, or list the "
        "clips in a CSV with the columns path and label"
    ),
}


def find_videos(folder: Path) -> tuple[list[Path], list[str]]:
    """The videos at any depth under `folder`, in order of name, and a note of other files.

    A folder of numbered images is one video, and may be `folder` itself.
    """
    videos, others = _search(folder, 0)
    return videos, _note_of(others)


def _search(root: Path, depth: int) -> tuple[list[Path], list[Path]]:
    """The videos and the other files. Only folders `depth` or more below `root` can be videos."""
    try:
        files = list(_walk(root, frozenset()))
    except OSError as error:
        raise DatasetError(f"{error.filename}: {error.strerror}") from None
    videos = {file for file in files if is_video_name(file.name) and not file.name.startswith(".")}
    folders = find_image_folders(root, files, videos, depth)
    others = [file for file in files if file not in videos and file.parent not in folders]
    return sorted(videos | folders), others


def _note_of(others: list[Path]) -> list[str]:
    files = counted(len(others), "file")
    return [f"Passed over {files} (hidden, or not named as video): {some(others)}."] * bool(others)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Follows links, except one that leads back up. A hidden folder is yielded, not entered."""
    real = folder.resolve()
    if real in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith("._") or path.name.lower() in _SYSTEM_LITTER:
            continue
        if path.is_dir() and not path.name.startswith("."):
            yield from _walk(path, above | {real})
        else:
            yield path


def read_class_folders(root: Path) -> Dataset:
    """Each video takes the name of the folder directly under `root` that holds it."""
    videos, others = _search(root, 2)
    notes = _note_of(others)
    filled = {video.relative_to(root).parts[0] for video in videos}
    photos = [file for file in others if is_numbered_image(file.name)]
    if loose_in := {f.parent.name for f in photos if f.parent.parent == root} - filled:
        advice = (
            f"images that lie directly in a class folder ({some(sorted(loose_in))}) are no clip; "
            "put each clip's numbered images in a folder of their own within it"
        )
        if not videos:
            raise DatasetError(f"{root}: holds no videos: {advice}")
        notes.append(f"The {advice}.")
    if unsorted := {video for video in videos if _is_unsorted(video.relative_to(root))}:
        clips = f"{counted(len(unsorted), 'clip')} that a scan saved as {MOVEMENT} or {UNKNOWN}"
        if len(unsorted) == len(videos):
            raise DatasetError(f"{root}: holds only {clips}; sort them into class folders")
        notes.append(f"Skipped {clips}; sort them into class folders to use them.")
        videos = [video for video in videos if video not in unsorted]
    places = [video.relative_to(root).parts for video in videos]
    if strays := [place[0] for place in places if len(place) == 1]:
        raise DatasetError(
            f"{root}: no class folder holds {some(strays)}; "
            "put each video in a subfolder named after its class"
        )
    labels = unify([place[0].strip() for place in places])
    classes = list(dict.fromkeys(labels))
    for pattern, advice in _NOT_CLASSES.items():
        # One such name among others may be a real class, as `train` is beside `bus`.
        odd = [name for name in classes if re.fullmatch(pattern, re.sub("[_-]", " ", loose(name)))]
        if 2 * len(odd) > len(classes) or 2 * len(odd) == len(classes) > 2:
            raise DatasetError(f"{root}: its subfolders ({some(odd)}) are not classes but {advice}")
    return Dataset([Clip(video) for video in videos], labels, notes=notes)


def _is_unsorted(place: Path) -> bool:
    return place.parts[0] in (MOVEMENT, UNKNOWN) and scanned_recording(place) is not None
