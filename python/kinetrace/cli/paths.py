"""The files that a command reads and writes."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kinetrace.cli.terminal import say_notes
from kinetrace.errors import OutputError, VideoError
from kinetrace.files import check_writable


class VideoFile(NamedTuple):
    path: str
    """As the user typed it, or as found under a folder that they typed."""
    name: Path
    """Its place under that folder, or its bare name."""


def list_videos(arguments: Iterable[str]) -> list[VideoFile]:
    """Files as they are, whatever their extension, and the videos under folders."""
    from kinetrace.datasets import find_videos

    videos = []
    for argument in arguments:
        if not argument:
            raise VideoError("an empty name was given for a video")
        place = Path(argument)
        if place.is_dir():
            found, notes = find_videos(place)
            if not found:
                raise VideoError(f"{argument}: the folder holds no videos")
            say_notes(notes)
            videos += [VideoFile(str(path), path.relative_to(place)) for path in found]
        else:
            videos.append(VideoFile(argument, Path(place.name)))
    return videos


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuses, before any work, an output that cannot be written or would replace source data."""
    from kinetrace.datasets.folders import is_video_name

    check_writable(output)
    if output.exists():
        if any(path.exists() and output.samefile(path) for path in inputs):
            raise OutputError(f"{output}: is an input of this command; choose another output")
        if is_video_name(output.name):
            raise OutputError(f"{output}: is a video; choose another output")
