"""`kinetrace extract`, and where its files go so that they never take the place of another."""

import hashlib
import io
import json
import os
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kinetrace._version import __version__
from kinetrace.cli import options
from kinetrace.cli.arguments import VideoFile, list_clips, parse_settings
from kinetrace.cli.terminal import finish_batch, progress_bars, say, warn
from kinetrace.errors import KinetraceError
from kinetrace.files import atomic_write, check_writable
from kinetrace.results import Box
from kinetrace.text import csv_line
from kinetrace.video.regions import box_text

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from kinetrace.features import Export
    from kinetrace.video import Clip

_BATCH = 1 << 16  # cells of a table that are turned into text together


class FeatureFormat(StrEnum):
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
        FeatureFormat,
        Option("--format", case_sensitive=False, help="NumPy arrays, or named columns."),
    ] = FeatureFormat.NPZ,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="A setting of the features. Repeatable. Videos keep their own size and rate "
            "unless size or fps is set; models use size=240 and fps=25 by default.",
        ),
    ] = None,
    columns: options.Columns = None,
    fps: options.Fps = None,
    jobs: options.Jobs = None,
    seed: options.UnusedSeed = 0,
    no_cache: options.NoCache = False,
    cluster: options.Cluster = None,
) -> None:
    """Write the features of each video to a file, and print its name."""
    from kinetrace.features import export

    settings = parse_settings(assignments or ())
    videos, clips = zip(*list_clips(sources, columns, fps), strict=True)
    targets = [
        output / name.with_stem(name.stem + _part(clip))
        for name, clip in zip(_output_names(videos, f".{file_format}"), clips, strict=True)
    ]
    check_writable(targets[0])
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
                say(video.path, _write_beside(target, _serialise(features, result, file_format)))
            video_done()
    finish_batch(failed, len(videos))


def _serialise(features: str, result: "Export", file_format: FeatureFormat) -> dict[str, bytes]:
    """The content of each file, by what is added to the output's name."""
    import numpy as np

    settings = json.dumps({"kinetrace": __version__, "features": features, **result.settings})
    if file_format is FeatureFormat.CSV:
        # A comment line or more columns would trip programs that read the table as it is.
        header, rows = result.table()
        table = b"".join([f"{csv_line(header)}\r\n".encode(), *_csv_rows(rows)])
        return {".json": f"{settings}\n".encode(), "": table}
    # As `np.savez_compressed`, whose fixed level takes longer than the extraction.
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {**result.arrays, "settings": np.array(settings)}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return {"": buffer.getvalue()}


def _csv_rows(rows: "NDArray[Any]") -> Iterator[bytes]:
    """Spelling a number is slow and a table repeats few of them, so each is spelled once."""
    import numpy as np

    step = max(_BATCH // rows.shape[1], 1)
    ends = np.array([b","] * (rows.shape[1] - 1) + [b"\r\n"])
    for start in range(0, len(rows), step):
        bits = rows[start : start + step].view(f"i{rows.itemsize}")  # which tell 0 from -0
        distinct = np.unique(bits)
        texts = np.array([str(number) for number in distinct.view(rows.dtype)], "S")
        cells = np.strings.add(texts[distinct.searchsorted(bits)], ends)
        yield cells.tobytes().translate(None, b"\0")


def _output_names(videos: Sequence[VideoFile], suffix: str) -> list[Path]:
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


def _part(clip: "Clip") -> str:
    """What tells the rows of one video apart in a name, as in `_12-15s_box410,96,80,190`."""
    end = "" if clip.end is None else f"{clip.end:.10g}"
    times = f"_{clip.start or 0:.10g}-{end}s" if clip.start or end else ""
    return times + (f"_box{box_text(Box(*clip.box))}" if clip.box else "")


def _stem(video: VideoFile) -> str:
    return video.name.name if Path(video.path).is_dir() else video.name.stem


def _write_beside(target: Path, contents: Mapping[str, bytes]) -> Path:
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
