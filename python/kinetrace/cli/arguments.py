"""What is typed on the command line, checked and turned into values: files, models, settings."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from typer import BadParameter

from kinetrace.cli.terminal import say_notes
from kinetrace.errors import InputError, VideoError, input_path, is_misplaced_url, redact
from kinetrace.video import VIDEO_SUFFIXES, Clip
from kinetrace.video.clip import checked_fps
from kinetrace.video.footage import is_url

_TABLES = (".csv", ".tsv")
_LISTS = ("channels",)
_TEXTS = ("encoder", "fingerprint")


def model_and_sources(names: Sequence[str]) -> tuple[Path | None, list[str]]:
    """Reads `[MODEL] SOURCE...`. No message repeats an argument, which may hold a password."""
    if not all(names):
        raise VideoError("an empty name was given for a video")
    if any(map(_is_model, names[1:])):
        raise BadParameter("the model comes first, then the video or stream")
    if names and (_is_model(names[0]) or (len(names) > 1 and not _is_source(names[0]))):
        return Path(names[0]), list(names[1:])
    return None, list(names)


def model_before(source: str, models: Sequence[str]) -> Path | None:
    """Checks `[MODEL] SOURCE`."""
    model, sources = model_and_sources([*models, source])
    if not sources:
        raise BadParameter("that is a model; give the video or stream after it")
    if len(sources) > 1:
        raise BadParameter("give one source, with or without a model before it")
    return model


def check_model_first(model: Path) -> Path:
    """Refuses a video in the place of `MODEL`."""
    if _is_source(str(model)):
        raise BadParameter("that is a video; the model comes first, then the videos")
    return model


def check_not_a_model(dataset: Path) -> Path:
    """Refuses a model in the place of `DATASET`."""
    if dataset.suffix.lower() == ".ktm" and _is_model(str(dataset)):
        raise BadParameter(
            "that is a model; give the labelled clips here. evaluate takes a model as --model MODEL"
        )
    return dataset


def _is_model(argument: str) -> bool:
    """A pipe is not looked into, as that would take its first bytes."""
    if not input_path(argument).is_file():
        return argument.lower().endswith(".ktm")
    with Path(argument).open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def is_live(argument: str) -> bool:
    """Whether it names a pipe or a URL, which can be read only once."""
    return argument == "-" or is_url(argument) or input_path(argument).is_fifo()


def _is_source(argument: str) -> bool:
    place = Path(argument)
    if is_live(argument) or place.is_dir():
        return True
    return place.suffix.lower() in VIDEO_SUFFIXES and not _is_model(argument)


class VideoFile(NamedTuple):
    path: str
    """As the user typed it, or as found under a folder that they typed."""
    name: Path
    """Its place under that folder, or its bare name."""


def list_videos(arguments: Iterable[str]) -> list[VideoFile]:
    """Files as they are, whatever their extension, and the videos in and under folders."""
    from kinetrace.datasets import find_videos

    videos = []
    for argument in arguments:
        if not argument:
            raise VideoError("an empty name was given for a video")
        if is_misplaced_url(argument):
            raise VideoError(f"{redact(argument)}: is not a file; only scan reads a URL")
        place = Path(argument)
        if place.is_dir():
            found, notes = find_videos(place)
            if not found:
                raise VideoError(f"{argument}: the folder holds no videos")
            say_notes(notes)
            videos += [VideoFile(str(path), _name_under(place, path)) for path in found]
        else:
            videos.append(VideoFile(argument, Path(place.name)))
    return videos


def list_clips(
    arguments: Iterable[str], columns: list[str] | None, fps: float | None
) -> list[tuple[VideoFile, Clip]]:
    """As `list_videos`, with each video's clip. A table gives a clip for each of its rows."""
    from kinetrace.datasets import load_clips

    found = []
    for argument in arguments:
        place = Path(argument)
        if place.suffix.lower() in _TABLES and not place.is_dir():
            clips, notes = load_clips(argument, columns=",".join(columns or ()) or None, fps=fps)
            say_notes(notes)
            found += [(VideoFile(clip.name, Path(clip.path.name)), clip) for clip in clips]
        else:
            found += [(video, Clip(Path(video.path), fps=fps)) for video in list_videos([argument])]
    return found


def _name_under(folder: Path, video: Path) -> Path:
    """A folder of images is itself the video, and may have been typed as a dot."""
    return Path(video.resolve().name or "video") if video == folder else video.relative_to(folder)


def check_fps(fps: float | None) -> float | None:
    return None if fps is None else checked_fps(fps)


def parse_settings(assignments: Iterable[str], **named: str | None) -> dict[str, object]:
    """The value of each `NAME=VALUE`, and those of `named` that were given."""
    settings: dict[str, object] = {k: v for k, v in named.items() if v is not None}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'")
        name = name.lower().replace("-", "_")
        if name in settings:
            raise InputError(f"the setting '{name}' is given twice")
        if name in _TEXTS:
            settings[name] = text
        elif name in _LISTS or "," in text:
            settings[name] = [_value(item) for item in comma_list(text)]
        else:
            settings[name] = _value(text)
    return settings


def share_settings(
    settings: Mapping[str, object], methods: Sequence[str]
) -> list[dict[str, object]]:
    """For each method, the settings that it has. One that no method has is refused."""
    from kinetrace.recognizer import Method

    known = [Method.parse(method).setting_names() for method in methods]
    anywhere = dict.fromkeys(name for names in known for name in names)
    if unknown := settings.keys() - anywhere:
        raise InputError(
            f"there is no setting {min(unknown)!r} in {' or '.join(methods)}; "
            f"the settings are {', '.join(anywhere)}"
        )
    return [{k: v for k, v in settings.items() if k in names} for names in known]


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _value(text: str) -> object:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"none": None, "true": True, "false": False}.get(text.lower(), text)
