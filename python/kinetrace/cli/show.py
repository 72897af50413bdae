"""`kinetrace show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from kinetrace.cli import options
from kinetrace.cli.arguments import comma_list, parse_settings
from kinetrace.cli.terminal import progress_bars, say
from kinetrace.text import TIME_ADVICE, parse_time
from kinetrace.video import Clip

_MOST_THREADS = 8  # each holds frames, and more decode no faster


def typed_time(text: str) -> float:
    """Any number passes, such as -1 or inf, for `Clip` to judge."""
    try:
        return float(text) if (seconds := parse_time(text)) is None else seconds
    except ValueError:
        raise BadParameter(f"'{text}' is not a time; {TIME_ADVICE}") from None


def show(
    video: Annotated[Path, Argument(metavar="VIDEO", help="A video file.")],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="An .mp4, or a .png for a contact sheet."),
    ],
    start: Annotated[
        float | None,
        Option(metavar="TIME", parser=typed_time, help="Where to begin: seconds, M:SS or H:MM:SS."),
    ] = None,
    end: Annotated[
        float | None, Option(metavar="TIME", parser=typed_time, help="Where to stop.")
    ] = None,
    panels: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="Some of frame, background, mask, growth, blocks and motion. Default: all.",
        ),
    ] = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="Moments on a contact sheet. Default: 6.")
    ] = None,
    fps: options.Fps = None,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
) -> None:
    """Draw what a model sees, as a video or a contact sheet.

    It needs no model file.
    """
    from joblib import cpu_count

    from kinetrace import drawing

    clip = Clip(video, start, end, fps=fps)
    with progress_bars() as progress:
        drawing.save_panels(
            clip,
            output,
            rows=rows,
            panels=comma_list(",".join(panels).lower()) if panels else drawing.PANELS,
            settings=parse_settings(settings or []),
            threads=min(jobs or cpu_count(), _MOST_THREADS),
            progress=progress,
        )
    say(output)
