"""Telling the folders of images that are clips from those that only go with clips."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from pathlib import Path, PurePath

from kinetrace.text import loose
from kinetrace.video.images import numbered_runs

_STILLS = re.compile(r"[\W_]*(thumb(nail)?|preview|poster|cover|photo|screenshot)s?[\W_]*")
_FRAMES_OF = re.compile(r"[\W_]+(frame|image|img|thumb(nail)?|preview|poster)s?$")
# Among video files, fewer images are likelier to be photos or figures than an action.
_FEWEST_FRAMES = 8


def find_image_folders(
    root: Path, files: Iterable[Path], videos: Set[Path], depth: int
) -> set[Path]:
    """The folders, `depth` or more below `root`, whose numbered images are a clip of their own."""
    names = defaultdict(list)
    for file in files:
        names[file.parent].append(file.name)
    above_videos = {folder for video in videos for folder in video.parents}
    known = _Videos(root, videos)
    found: dict[Path, int] = {}
    for folder, held in names.items():
        if folder in above_videos or len(folder.relative_to(root).parts) < depth:
            continue
        images = [name for run in numbered_runs(held) for name in run]
        enough = len(images) >= (_FEWEST_FRAMES if videos else 1)
        if enough and (folder == root or not known.are_shown_by(folder, images)):
            found[folder] = len(images)
    # Images above clips are their thumbnails, unless there are too many: then they are the clip,
    # and the folders below hold its masks or the like.
    below = Counter(parent for folder in found for parent in folder.parents)
    clips = {folder for folder, images in found.items() if images > below[folder]}
    return {folder for folder in clips if clips.isdisjoint(folder.parents)}


class _Videos:
    def __init__(self, root: Path, videos: Set[Path]) -> None:
        self._root = root
        self._places = defaultdict(list)
        for video in videos:
            for name in (video.stem, video.name):
                self._places[loose(name)].append(video.parent.relative_to(root).parts)

    def are_shown_by(self, folder: Path, images: list[str]) -> bool:
        """Whether the folder holds thumbnails, or the frames of a video that is there too."""
        place, name = folder.relative_to(self._root).parts, loose(folder.name)
        if self._places and _STILLS.fullmatch(name):
            return True
        if any(self._has(video, place[:-1]) for video in (name, _FRAMES_OF.sub("", name))):
            return True
        # Frames and videos may both be numbered from 1, so a number alone says little.
        stems = [_FRAMES_OF.sub("", loose(PurePath(image).stem)) for image in images]
        is_clip_name = any(map(str.isdigit, name)) and stems[0].isdigit()
        return not is_clip_name and all(self._has(stem, place) for stem in stems)

    def _has(self, name: str, place: tuple[str, ...]) -> bool:
        """Whether a video of this name is on the way to `place`, or in a tree that it mirrors."""
        return any(set(parts) <= set(place) for parts in self._places.get(name, ()))
