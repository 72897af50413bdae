"""The panels of a video, or a scan of it: frame by frame, as a contact sheet, or in a file."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kinetrace.checks import check_integer
from kinetrace.drawing.panels import (
    FRAME,
    MOTION,
    PANELS,
    Page,
    Panel,
    find_panels,
    grid_columns,
)
from kinetrace.drawing.replay import Replay
from kinetrace.drawing.stretches import WorkingVideo
from kinetrace.drawing.subjects import SubjectPanels
from kinetrace.errors import InputError, OutputError
from kinetrace.files import PANELS_MARK, Kind, check_output, write_output
from kinetrace.progress import Progress
from kinetrace.scanning.scanner import ModelLike
from kinetrace.video import VideoLike, probe
from kinetrace.video.clip import as_clip, frames_of, paths_of
from kinetrace.video.write import write_timed

DEFAULT_ROWS = 6
MAX_ROWS = 24
_ALONE = 1.5  # the zoom of one moment on a page of its own
_TALL, _SHORT = 540, 360  # pixels: a scan's frame on a page of its own, and on a sheet
_PNG_LEVEL = 3  # The default, 6, takes over twice as long to save a sheet 7% smaller.

_Pages: TypeAlias = Iterator[tuple[float, Image.Image]]


def iter_panels(
    video: VideoLike,
    *,
    panels: Iterable[str] = PANELS,
    settings: Mapping[str, object] | None = None,
    fps: float | None = None,
    threads: int = 1,
) -> Iterator[tuple[float, Image.Image]]:
    """(seconds, image) for each frame that a model would see, with the panels in a grid.

    `video` is a path, bytes, a binary file, a `Clip`, or a uint8 array at `fps` frames a second.
    `settings` are a model's: size, fps, threshold, alpha, qp and search_range. Over 10 seconds of
    video is cut into clips of about 4, each with its own background, so memory does not grow with
    length.
    """
    chosen = find_panels(panels)
    working = WorkingVideo(video, settings, fps, threads, MOTION in chosen, FRAME in chosen)
    return _pages(working, chosen)


def _pages(working: WorkingVideo, panels: list[Panel]) -> Iterator[tuple[float, Image.Image]]:
    page = None
    for stretch in working.stretches():
        first = int(page is not None)
        if page is None:
            shape = stretch.frames[0][1].shape
            page = Page(panels, shape, grid_columns(len(panels), shape), _ALONE)
            blank = page.blank(1)
        for number, (time, _) in enumerate(stretch.frames[first:], first):
            yield time, page.fill(blank.copy(), stretch, number)


def contact_sheet(
    video: VideoLike,
    *,
    rows: int = DEFAULT_ROWS,
    panels: Iterable[str] = PANELS,
    settings: Mapping[str, object] | None = None,
    fps: float | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Image.Image:
    """A row of panels for each of `rows` moments, spread over the time in which something moves.

    `rows=1` sets its panels in a grid. In over 10 seconds of video, a row's background is that of
    the 4 seconds around it. The other arguments are those of `iter_panels`.
    """
    rows = check_integer("rows", rows, 1, MAX_ROWS)
    chosen = find_panels(panels)
    working = WorkingVideo(video, settings, fps, threads, MOTION in chosen, FRAME in chosen)
    sheet, row = None, 0
    for stretch, numbers in working.moments(rows, _follow(progress, "Finding movement", video)):
        if sheet is None:
            shape = stretch.frames[0][1].shape
            columns = len(chosen) if rows > 1 else grid_columns(len(chosen), shape)
            page = Page(chosen, shape, columns, 1 if rows > 1 else _ALONE)
            sheet = page.blank(rows)
        for number in numbers:
            page.fill(sheet, stretch, number, row, rows)
            row += 1
    assert sheet is not None
    return sheet if row == rows else sheet.crop((0, 0, *page.blank(row).size))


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
    arguments: dict[str, Any] = {
        "panels": panels,
        "settings": settings,
        "fps": fps,
        "threads": threads,
    }
    if sheet_rows := _sheet_rows(video, path, rows):
        _save_sheet(contact_sheet(video, rows=sheet_rows, progress=progress, **arguments), path)
    else:
        pages = iter_panels(video, **arguments)
        _save_video(_told(pages, _follow(progress, "Drawing", video)), path)


def iter_scan(
    model: ModelLike, video: VideoLike, *, progress: Progress | None = None, **arguments: Any
) -> Iterator[tuple[float, Image.Image]]:
    """(seconds, image) for each frame of a scan: its tracks, their labels, and each one's view.

    The video is scanned before the first image is given, as a label depends on later frames.

    Args:
        model: as in `scan`. With None, only the tracks are drawn.
        video: a path, bytes, a binary file, an array, or a `Clip` for the stretch to draw.
        arguments: those of `scan`, such as `ignore`, `boxes`, `whole` and `fps`.

    Example:
        for time, image in iter_scan("model.ktm", Clip("day.mp4", 60, 65)):
            image.save(f"seen-{time:.2f}.png")
    """
    with _replay(model, video, progress, arguments) as replay:
        page = SubjectPanels(replay.size, _TALL, replay.most_looks())
        pages = ((moment.view.time, page.draw(moment)) for moment in replay.moments(replay.times))
        yield from _told(pages, _follow(progress, "Drawing", replay.shown))


def scan_sheet(
    model: ModelLike,
    video: VideoLike,
    *,
    rows: int = DEFAULT_ROWS,
    progress: Progress | None = None,
    **arguments: Any,
) -> Image.Image:
    """`rows` images of `iter_scan`, one under the other, spread over the time that has events."""
    rows = check_integer("rows", rows, 1, MAX_ROWS)
    with _replay(model, video, progress, arguments) as replay:
        size, moments = replay.size, list(replay.moments(replay.busy_times(rows)))
    views = max(len(moment.looks) for moment in moments)
    page = SubjectPanels(size, _TALL if rows == 1 else _SHORT, views)
    return Image.fromarray(np.vstack([np.asarray(page.draw(moment)) for moment in moments]))


def save_scan(
    model: ModelLike,
    video: VideoLike,
    path: str | os.PathLike[str],
    *,
    rows: int | None = None,
    progress: Progress | None = None,
    **arguments: Any,
) -> None:
    """Writes `scan_sheet` to a .png, or `iter_scan` to an .mp4, whole or not at all."""
    if sheet_rows := _sheet_rows(video, path, rows):
        _save_sheet(scan_sheet(model, video, rows=sheet_rows, progress=progress, **arguments), path)
    else:
        _save_video(iter_scan(model, video, progress=progress, **arguments), path)


@contextmanager
def _replay(
    model: ModelLike, video: VideoLike, progress: Progress | None, arguments: dict[str, Any]
) -> Iterator[Replay]:
    with closing(Replay(model, video, arguments)) as replay:
        replay.record(_follow(progress, "Scanning", replay.scanned))
        yield replay


def _sheet_rows(video: VideoLike, path: str | os.PathLike[str], rows: int | None) -> int | None:
    """Checks the output before any work. None if it is a video."""
    check_output(path, Kind.PANELS, paths_of(video))
    kind = Path(path).suffix.lower()
    if kind == ".png":
        return check_integer("rows", DEFAULT_ROWS if rows is None else rows, 1, MAX_ROWS)
    if kind != ".mp4":
        raise OutputError(f"{os.fspath(path)}: must end in .mp4 for a video or .png for a sheet")
    if rows is not None:
        raise InputError(f"{os.fspath(path)}: a video has no rows; they are for a .png")
    return None


def _save_sheet(sheet: Image.Image, path: str | os.PathLike[str]) -> None:
    metadata = PngInfo()
    metadata.add_text("Comment", PANELS_MARK)
    with write_output(path, Kind.PANELS) as file:
        sheet.save(file, "PNG", pnginfo=metadata, compress_level=_PNG_LEVEL)


def _save_video(pages: _Pages, path: str | os.PathLike[str]) -> None:
    write_timed(path, ((time, np.asarray(page)) for time, page in pages), Kind.PANELS)


def _told(pages: _Pages, reached: Callable[[float], None]) -> _Pages:
    for time, page in pages:
        reached(time)
        yield time, page


def _follow(progress: Progress | None, stage: str, video: VideoLike) -> Callable[[float], None]:
    """A function to tell each frame's time to. It steps a file's bar once for each second."""
    if progress is None or frames_of(video) is not None:
        return lambda _: None
    clip = as_clip(video)
    done = clip.start or 0.0
    end = min(clip.end or math.inf, probe(clip).duration or math.inf)
    step = progress(f"{stage} (seconds)", math.ceil(end - done) if done < end < math.inf else 0)

    def reached(time: float) -> None:
        nonlocal done
        while done <= time < end:
            done += 1
            step()

    return reached
