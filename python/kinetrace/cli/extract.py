"""`kinetrace extract`."""

import io
import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kinetrace._version import __version__
from kinetrace.cli import options
from kinetrace.cli.exports import output_names, write_beside
from kinetrace.cli.paths import list_videos
from kinetrace.cli.settings import parse_settings
from kinetrace.cli.tables import csv_bytes
from kinetrace.cli.terminal import finish_batch, progress_bars, say, warn
from kinetrace.errors import KinetraceError
from kinetrace.files import check_writable

if TYPE_CHECKING:
    from kinetrace.features import Export


class Format(StrEnum):
    NPZ = "npz"
    CSV = "csv"


def extract(
    sources: options.Videos,
    features: Annotated[
        str, Option("--features", metavar="F", help="Which features. `kinetrace info` lists them.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder to write into.")
    ],
    file_format: Annotated[
        Format, Option("--format", case_sensitive=False, help="NumPy arrays, or named columns.")
    ] = Format.NPZ,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="A setting of the features. Repeatable. Videos keep their own size and rate "
            "unless size or fps is set; models use size=240 and fps=25 by default.",
        ),
    ] = None,
    fps: options.Fps = None,
    jobs: options.Jobs = None,
    seed: options.UnusedSeed = 0,
    no_cache: options.NoCache = False,
    cluster: options.Cluster = None,
) -> None:
    """Write each video's features to a file, and print its name."""
    from kinetrace.features import export
    from kinetrace.video import Clip

    settings = parse_settings(assignments or ())
    videos = list_videos(sources)
    targets = [output / name for name in output_names(videos, f".{file_format}")]
    check_writable(targets[0])
    clips = [Clip(Path(video.path), fps=fps) for video in videos]
    cluster = options.checked_cluster(cluster)
    results = export(
        features, clips, settings=settings, jobs=jobs, cache=not no_cache, cluster=cluster
    )
    failed = 0
    with progress_bars() as progress:
        video_done = progress("Reading videos", len(videos))
        for video, target, result in zip(videos, targets, results, strict=True):
            if isinstance(result, KinetraceError):
                failed += 1
                warn(f"error: {result}")
            else:
                say(video.path, write_beside(target, _serialise(features, result, file_format)))
            video_done()
    finish_batch(failed, len(videos))


def _serialise(features: str, result: "Export", file_format: Format) -> dict[str, bytes]:
    """The content of each file, by what is added to the output's name."""
    import numpy as np

    settings = json.dumps({"kinetrace": __version__, "features": features, **result.settings})
    if file_format is Format.CSV:
        # A comment line or more columns would trip programs that read the table as it is.
        return {".json": f"{settings}\n".encode(), "": csv_bytes(*result.table())}
    buffer = io.BytesIO()
    arrays: dict[str, Any] = {**result.arrays, "settings": np.array(settings)}
    np.savez_compressed(buffer, **arrays)
    return {"": buffer.getvalue()}
