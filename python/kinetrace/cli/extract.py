"""`kinetrace extract`."""

import io
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kinetrace.cli import options
from kinetrace.cli.exports import output_names, write_beside
from kinetrace.cli.paths import list_videos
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
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    no_cache: options.NoCache = False,
    cluster: options.Cluster = None,
) -> None:
    """Write each video's features to a file, and print its name."""
    from kinetrace.features import export

    videos = list_videos(sources)
    targets = [output / name for name in output_names(videos, f".{file_format}")]
    check_writable(targets[0])
    paths, cluster = [video.path for video in videos], options.checked_cluster(cluster)
    results = export(features, paths, jobs=jobs, cache=not no_cache, cluster=cluster)
    failed = 0
    with progress_bars() as progress:
        video_done = progress("Reading videos", len(videos))
        for video, target, result in zip(videos, targets, results, strict=True):
            if isinstance(result, KinetraceError):
                failed += 1
                warn(f"error: {result}")
            else:
                say(video.path, write_beside(target, _serialise(result, file_format)))
            video_done()
    finish_batch(failed, len(videos))


def _serialise(result: "Export", file_format: Format) -> bytes:
    import numpy as np

    if file_format is Format.CSV:
        return csv_bytes(*result.table())
    buffer = io.BytesIO()
    arrays: dict[str, Any] = result.arrays
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()
