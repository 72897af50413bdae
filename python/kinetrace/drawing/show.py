"""All the panels of a video: frame by frame, or as a contact sheet."""

from collections.abc import Iterable, Iterator, Mapping

from PIL import Image

from kinetrace.checks import check_integer
from kinetrace.drawing.analysis import Analysis, Settings
from kinetrace.drawing.layout import Page, grid_columns
from kinetrace.drawing.panels import FRAME, PANELS, Moment, Panel, find_panels
from kinetrace.drawing.progress import Progress, follow
from kinetrace.drawing.stretches import Footage
from kinetrace.video import VideoLike

DEFAULT_ROWS = 6
MAX_ROWS = 24
_ALONE = 1.5  # the zoom of one moment on a page of its own


def iter_panels(
    video: VideoLike,
    *,
    panels: Iterable[str] = PANELS,
    settings: Mapping[str, object] | None = None,
    fps: float | None = None,
    threads: int = 1,
) -> Iterator[tuple[float, Image.Image]]:
    """(seconds, image) for each frame that a model would see, with the panels in a grid.

    `video` is a path, a `Clip`, or a uint8 array at `fps` frames a second. `settings` are a
    model's: size, fps, threshold, alpha, qp and search_range. Over 10 seconds of video is cut into
    clips of about 4, each with its own background, so memory does not grow with length.
    """
    chosen, parsed = find_panels(panels), Settings.parse(settings)
    return _pages(Footage(video, fps, threads, parsed.growth), chosen, parsed)


def _pages(
    footage: Footage, panels: list[Panel], settings: Settings
) -> Iterator[tuple[float, Image.Image]]:
    colored, page = footage.frames("rgb"), None
    for clip in footage.stretches():
        analysis, first = Analysis(clip, settings, len(clip)), int(page is not None)
        if page is None:
            shape = analysis.background.shape
            page = Page(panels, shape, grid_columns(len(panels), shape), _ALONE)
            blank = page.blank(1)
        for number, (time, grey) in enumerate(clip[first:], first):
            colors = next(colored)[1] if FRAME in panels else grey
            yield time, page.fill(blank.copy(), Moment(time, analysis, number, colors))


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
    chosen, parsed = find_panels(panels), Settings.parse(settings)
    footage = Footage(video, fps, threads, parsed.growth)
    sheet, row = None, 0
    for clip, numbers in footage.moments(rows, follow(progress, "Finding movement", video)):
        analysis = Analysis(clip, parsed, numbers[-1])
        if sheet is None:
            shape = analysis.background.shape
            columns = len(chosen) if rows > 1 else grid_columns(len(chosen), shape)
            page = Page(chosen, shape, columns, 1 if rows > 1 else _ALONE)
            sheet = page.blank(rows)
        for number in numbers:
            time, grey = clip[number]
            colors = next(footage.frames("rgb", (time, time)))[1] if FRAME in chosen else grey
            page.fill(sheet, Moment(time, analysis, number, colors), row, rows)
            row += 1
    assert sheet is not None
    return sheet if row == rows else sheet.crop((0, 0, *page.blank(row).size))
