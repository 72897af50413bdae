"""Arguments and options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kinetrace.cli.arguments import check_fps, check_not_a_model
from kinetrace.errors import InputError

if TYPE_CHECKING:
    from kinetrace.datasets import Dataset
    from kinetrace.recognizer import Model, Recognizer


def seconds(help: str) -> Any:
    return Option(metavar="SECONDS", help=help)


DatasetPath = Annotated[
    Path,
    Argument(
        metavar="DATASET",
        callback=check_not_a_model,
        help="A folder with a subfolder for each action, or a CSV of path,label.",
    ),
]
Videos = Annotated[
    list[str],
    Argument(
        metavar="VIDEO...",
        help="Video files, folders to search for them, or CSVs of path,start,end and a box.",
    ),
]
Method = Annotated[
    str | None,
    Option(
        "--method",
        metavar="M",
        help="FEATURES[:CLASSIFIER]. `kinetrace info` lists them and names the default.",
    ),
]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        metavar="M",
        help="FEATURES[:CLASSIFIER]. `kinetrace info` lists them and names the default. "
        "Repeat it, or use commas, to compare methods with the first.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--columns",
        metavar="ROLE=HEADING,...",
        help="Which column of a table holds what, as in start=Onset,group=Subject. The roles are "
        "path, label, group, start, end, duration, split, fps, box, x, y, width, height, "
        "right, bottom, box_time, ignore and unused.",
    ),
]
Groups = Annotated[
    str | None,
    Option(
        "--groups",
        metavar="REGEX",
        help="Its first capture in a file name is the clip's person or source video. "
        "Default: the CSV's group column, or told from the names.",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="NAME=VALUE", help="A setting of the method, such as size=120. Repeatable."
    ),
]
Encoder = Annotated[
    str | None,
    Option("--encoder", metavar="NAME|FOLDER", help="The encoder of `fusion` and `pretrained`."),
]
Recipe = Annotated[
    str | None,
    Option("--recipe", metavar="default|paper", help="How a network is built and trained."),
]
Device = Annotated[
    str,
    Option("--device", metavar="auto|cpu|cuda", help="Where a network runs. auto prefers CUDA."),
]
Report = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Write a page of the results here.")
]
Fps = Annotated[
    float | None,
    Option(
        "--fps",
        metavar="RATE",
        callback=check_fps,
        help="Frames a second of a folder of images. Default: 25. A video file has its own.",
    ),
]
Ignore = Annotated[
    list[str] | None,
    Option(
        "--ignore",
        metavar="X,Y,WIDTH,HEIGHT",
        help="A region whose movement does not count, in pixels or with % signs. Repeatable.",
    ),
]
Boxes = Annotated[
    Path | None,
    Option("--boxes", metavar="FILE", help="Follow a detector's boxes, as MOTChallenge text."),
]
Whole = Annotated[
    bool, Option("--whole", help="Judge the whole picture, and do not follow each subject.")
]
DecodeAll = Annotated[
    bool, Option("--decode-all", help="Also decode the stretches in which nothing seems to move.")
]
MinDuration = Annotated[float | None, seconds("How long an event must last. Default: 0.5.")]
Pause = Annotated[float | None, seconds("The stillness that ends an event. Default: 0.5.")]
MinArea = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="How much of the picture must move, 0 to 1. "
        "Default: any for a subject, and 0.002 for the whole picture.",
    ),
]
Window = Annotated[
    float | None, seconds("How much the model sees at once. Default: as in training.")
]
Nearest = Annotated[bool, Option("--nearest", help="Name the nearest class in place of unknown.")]
Only = Annotated[
    list[str] | None,
    Option("--only", metavar="LABEL", help="Hear only of events with this label. Repeatable."),
]
Thresholds = Annotated[
    list[str] | None,
    Option("--threshold", metavar="LABEL=P", help="The least score for a label. Repeatable."),
]
Zones = Annotated[
    list[str] | None,
    Option(
        "--zone",
        metavar="NAME=X,Y,...",
        help="A polygon that a subject must be in, in pixels or with % signs. Repeatable.",
    ),
]
Timeout = Annotated[float | None, seconds("Reconnect after this much silence. Default: 10.")]
GiveUp = Annotated[float | None, seconds("Fail after this long without video. Default: never.")]
Certificate = Annotated[
    Path | None, Option(metavar="FILE", help="The one certificate to trust for this camera.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, metavar="N", help="Cores to use. Default: all.")
]
Seed = Annotated[
    int, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seed for random choices.")
]
UnusedSeed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, metavar="N", hidden=True)]
"""Accepted where nothing is random, so that a script can pass it to every command."""
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the feature cache.")]
Cluster = Annotated[
    str | None,
    Option(
        "--cluster", metavar="ADDRESS", help="Read the videos on this Dask scheduler's workers."
    ),
]


def given(**values: Any) -> dict[str, Any]:
    """The options that were given, so that the function that takes them has the only defaults."""
    return {k: v for k, v in values.items() if v is not None and v is not False}


def scan_arguments(model: Path | None, encoder: str | None, **values: Any) -> dict[str, Any]:
    arguments = given(**values)
    if model is None and (arguments.keys() & {"window", "nearest"} or encoder is not None):
        raise InputError("--window, --nearest and --encoder need a model")
    return arguments


def choices(
    only: list[str] | None, thresholds: list[str] | None, zones: list[str] | None
) -> dict[str, Any]:
    """`--only`, `--threshold` and `--zone` as arguments of a `Scanner`."""
    from kinetrace.scanning.selection import parse_threshold, parse_zone

    chosen: dict[str, Any] = {"only": only or []}
    for option, texts, parse in (
        ("threshold", thresholds or [], parse_threshold),
        ("zone", zones or [], parse_zone),
    ):
        chosen[f"{option}s"] = parsed = dict(map(parse, texts))
        if len(parsed) < len(texts):
            raise InputError(f"--{option} is given twice for one name")
    return {name: values for name, values in chosen.items() if values}


def open_dataset(
    source: Path | list[Path], columns: list[str] | None, fps: float | None
) -> "Dataset":
    from kinetrace.datasets import load_dataset

    return load_dataset(source, columns=",".join(columns) if columns else None, fps=fps)


def checked_cluster(address: str | None) -> str | None:
    """A cluster that cannot do the work is refused here, even if the cache would have done."""
    from kinetrace.extraction.cluster import check_cluster

    check_cluster(address)
    return address


def new_recognizer(
    method: str | None,
    jobs: int | None,
    seed: int,
    cache: bool | Path,
    settings: Mapping[str, object] | None = None,
    device: str = "auto",
) -> "Recognizer":
    """An unknown method is refused here, before any work."""
    from kinetrace.recognizer import DEFAULT_METHOD, Recognizer
    from kinetrace.recognizer import Method as MethodName

    method = DEFAULT_METHOD if method is None else method
    MethodName.parse(method)
    return Recognizer(method, settings=settings, jobs=jobs, seed=seed, cache=cache, device=device)


def load_model(path: Path, jobs: int | None, device: str, encoder: str | None) -> "Model":
    from kinetrace.recognizer import Model

    model = Model.load(path).on(device, jobs)
    if encoder is not None and "encoder" not in model.features.parameters():
        raise InputError(f"{path}: a {model.method} model uses no --encoder")
    return model if encoder is None else model.with_parameters({"encoder": encoder})
