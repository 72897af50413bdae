"""The panels of a video in a file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL.PngImagePlugin import PngInfo

from kinetrace.drawing.panels import PANELS
from kinetrace.drawing.progress import Progress, follow
from kinetrace.drawing.show import DEFAULT_ROWS, contact_sheet, iter_panels
from kinetrace.errors import InputError, OutputError
from kinetrace.files import PANELS_MARK, Kind, check_output, write_output
from kinetrace.video import VideoLike
from kinetrace.video.clip import TimedFrame, paths_of
from kinetrace.video.write import write_timed


def save_panels(
    video: VideoLike,
    path: str | os.PathLike[str],
    *,
    rows: int | None = None,
    panels: Iterable[str] = PANELS,
    settings: Mapping[str, object] | None = None,
    fps: float | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> None:
    """Writes `contact_sheet` to a .png, or `iter_panels` to an .mp4, whole or not at all."""
    check_output(path, Kind.PANELS, paths_of(video))
    kind = Path(path).suffix.lower()
    if kind not in (".mp4", ".png"):
        raise OutputError(f"{os.fspath(path)}: must end in .mp4 for a video or .png for a sheet")
    if kind == ".mp4" and rows is not None:
        raise InputError(f"{os.fspath(path)}: a video has no rows; they are for a .png")

    if kind == ".png":
        sheet = contact_sheet(
            video,
            rows=DEFAULT_ROWS if rows is None else rows,
            panels=panels,
            settings=settings,
            fps=fps,
            threads=threads,
            progress=progress,
        )
        metadata = PngInfo()
        metadata.add_text("Comment", PANELS_MARK)
        with write_output(path, Kind.PANELS) as file:
            sheet.save(file, "PNG", pnginfo=metadata)
        return

    pages = iter_panels(video, panels=panels, settings=settings, fps=fps, threads=threads)
    reached = follow(progress, "Drawing", video)

    def frames() -> Iterator[TimedFrame]:
        for time, page in pages:
            reached(time)
            yield time, np.asarray(page)

    write_timed(path, frames(), Kind.PANELS)
