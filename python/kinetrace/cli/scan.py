"""`kinetrace scan`."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Argument, Option

from kinetrace.cli import options
from kinetrace.cli.arguments import model_before
from kinetrace.cli.terminal import PARTLY_FAILED, say_notes, seconds_bar, warn
from kinetrace.errors import InputError
from kinetrace.report import ScanOutputs
from kinetrace.report.events import Format, check_format, format_of
from kinetrace.text import counted, duration

if TYPE_CHECKING:
    from kinetrace.scanning import Scan

_SIGNALLED = 128  # plus the signal's number, as an exit status


def scan(
    *,
    models: Annotated[
        list[str] | None,
        Argument(metavar="MODEL", help="One file that train wrote. Without it, nothing is named."),
    ] = None,
    source: Annotated[
        str, Argument(metavar="SOURCE", help="A file, a pipe, - for stdin, or an RTSP or HTTP URL.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the events here too.")
    ] = None,
    format: Annotated[
        str | None,
        Option(
            metavar="table|json|csv|vtt",
            help="Of the file, or without one of what is printed. "
            "Default: told from the file's extension, or a table.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON an event.")] = False,
    clips: Annotated[
        Path | None, Option(metavar="DIR", help="Save each event as a video in DIR/LABEL.")
    ] = None,
    report: options.Report = None,
    fps: options.Fps = None,
    ignore: options.Ignore = None,
    boxes: options.Boxes = None,
    whole: options.Whole = False,
    min_duration: options.MinDuration = None,
    pause: options.Pause = None,
    min_area: options.MinArea = None,
    window: options.Window = None,
    nearest: options.Nearest = False,
    timeout: Annotated[
        float | None, options.seconds("Reconnect after this much silence. Default: 10.")
    ] = None,
    give_up: Annotated[
        float | None, options.seconds("Fail after this long without video. Default: never.")
    ] = None,
    certificate: Annotated[
        Path | None,
        Option(metavar="FILE", help="The one certificate to trust for this camera."),
    ] = None,
    encoder: options.Encoder = None,
    device: options.Device = "auto",
    jobs: Annotated[
        int, Option("--jobs", "-j", metavar="N", min=1, help="Cores for the model.")
    ] = 1,
    # A scan has no random choices and no cache, but a script may pass these to every command.
    seed: Annotated[int, Option(min=0, hidden=True)] = 0,
    no_cache: Annotated[bool, Option("--no-cache", hidden=True)] = False,
) -> None:
    """Find what happens, and when, in long or live video."""
    from kinetrace import scanning

    output = None if output == Path("-") else output
    model_file = model_before(source, models or [])
    arguments = options.scan_arguments(
        model_file,
        encoder,
        fps=fps,
        ignore=ignore,
        boxes=boxes,
        whole=whole,
        min_duration=min_duration,
        pause=pause,
        min_area=min_area,
        window=window,
        nearest=nearest,
        timeout=timeout,
        give_up=give_up,
        certificate=certificate,
    )
    file_format, screen_format = _formats(output, format, as_json)
    outputs = ScanOutputs(
        source,
        output=output,
        format=file_format,
        clips=clips,
        report=report,
        labelled=bool(model_file),
    )
    model = model_file and options.load_recognizer(model_file, jobs, False, device, encoder)
    with seconds_bar("Scanning") as advance:

        def progress(seconds: float) -> None:
            outputs.begin()
            advance(seconds, events.footage.duration)

        events: Scan = scanning.scan(
            model,
            source,
            keep=outputs.needs_frames,
            notify=lambda note: say_notes([note]),
            progress=progress,
            **arguments,
        )
        with stopped_by_signals(events.stop), events:
            if "csv" in (file_format, screen_format) and not clips and not outputs.source_file:
                say_notes(["train cannot read a pipe or a stream again; add --clips to keep it."])
            try:
                outputs.record(events, sys.stdout, screen_format)
            finally:
                _say_totals(events, outputs.count)
    if events.footage.losses:
        raise typer.Exit(PARTLY_FAILED)


@contextmanager
def stopped_by_signals(stop: Callable[[], object]) -> Iterator[None]:
    """Ctrl-C or SIGTERM calls `stop` and sets the exit status. Ctrl-C after it exits at once."""
    from kinetrace.video.footage.loop import StopSignals

    signals = StopSignals(stop, lambda: os._exit(_SIGNALLED + signal.SIGINT))
    with signals.catching(signal.SIGINT, signal.SIGTERM):
        yield
    if signals.received:
        raise typer.Exit(_SIGNALLED + signals.received)


def _formats(output: Path | None, name: str | None, as_json: bool) -> tuple[Format | None, Format]:
    """Those of the file and of what is printed."""
    asked = None if name is None else cast(Format, name)
    printed: Format = "json" if as_json else "table"
    if output:
        return asked or format_of(output) or printed, printed
    check_format(asked or printed)
    if as_json and asked not in (None, "json"):
        raise InputError(f"--json and --format {asked} both say what to print; give one")
    return None, asked or printed


def _say_totals(events: "Scan", count: int) -> None:
    footage = events.footage
    if footage.losses:  # each was a note when it happened
        warn(f"error: {footage.name}: parts could not be read, and may have held events")
    if events.passed_over:
        note = (
            f"{duration(events.passed_over)} of movement gave no event, as it stayed in one place "
            "and was not seen to arrive, like a tree or a screen. If it was a person, add --whole."
        )
        say_notes([note])
    totals = [counted(count, "event")]
    if footage.dropped:
        totals.append(counted(footage.dropped, "dropped frame"))
    if footage.reconnects:
        totals.append(counted(footage.reconnects, "reconnect"))
    if events.seconds:
        warn(f"Scanned {duration(events.seconds)}: {', '.join(totals)}.")
