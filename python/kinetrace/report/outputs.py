"""Everything that a scan leaves behind, written as it goes: events, clips and a report."""

import io
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from kinetrace.errors import KinetraceError, OutputError, input_path
from kinetrace.files import Kind, check_apart, check_output, check_writable
from kinetrace.report.clips import ClipFolder
from kinetrace.report.events import EventWriter, Format, check_format, format_of, order_cues
from kinetrace.report.scan import ScanReport
from kinetrace.results import Event
from kinetrace.video import Clip

if TYPE_CHECKING:
    from kinetrace.scanning import Scan

_Place = str | os.PathLike[str] | None


class ScanOutputs:
    """A file of events, a folder of clips and a report. Making it checks them, and writes nothing.

    Args:
        source: what is given to `scan`.
        output: the file of events. It replaces only a scan's events that nobody has edited.
        format: its format. By default it is told from the extension, or is a table.
        clips: the folder in which each event is saved as a video.
        report: the HTML page.
        labelled: False leaves a CSV's label cells empty, as for a scan without a model.
    """

    source_file: Path | None
    """By a path that holds anywhere. None for a pipe, a stream or an array."""
    count: int
    """The events so far."""

    def __init__(
        self,
        source: object,
        *,
        output: _Place = None,
        format: Format | None = None,
        clips: _Place = None,
        report: _Place = None,
        labelled: bool = True,
    ) -> None:
        self.source_file, self.count = _as_file(source), 0
        self._output, self._clips, self._report = (
            None if place is None else Path(place) for place in (output, clips, report)
        )
        self._format = format or (self._output and format_of(self._output)) or "table"
        self._labelled = labelled
        self._waiting: tuple[Scan, ExitStack, TextIO | None, Format] | None = None
        self._writers: list[EventWriter] = []
        check_format(self._format)
        self._check()

    @property
    def needs_frames(self) -> bool:
        """Whether the scan must be made with `keep=True`."""
        return bool(self._clips or self._report)

    def record(
        self, scan: "Scan", screen: TextIO | None = None, screen_format: Format = "table"
    ) -> None:
        """Runs the scan to its end, and also prints the events to `screen`.

        However it ends, the outputs hold the events so far. If no frame came, none is touched.
        """
        page = ScanReport(scan) if self._report else None
        folder = ClipFolder(self._clips, scan) if self._clips else None
        failure = None
        try:
            with ExitStack() as files:
                self._waiting = scan, files, screen, screen_format
                for event in scan:
                    self.count += 1
                    if page:
                        page.add(event)
                    self._write(event, folder)
                if scan.seconds:
                    self.begin()
        except BaseException as error:
            failure = _cause(error)
            raise
        finally:
            begun = bool(self._writers)
            self._waiting, self._writers = None, []
            if page and self._report and scan.seconds:
                page.write(self._report, failure=failure)
            if self._output and self._format == "vtt" and begun:
                order_cues(self._output)

    def begin(self) -> None:
        """Replaces the file of events without waiting for one. For the scan's `progress`."""
        if not self._waiting:
            return
        (scan, files, screen, screen_format), self._waiting = self._waiting, None
        file = self._output and files.enter_context(_open_event_file(self._output))
        is_folder = self.source_file and self.source_file.is_dir()
        for target, format in ((file, self._format), (screen, screen_format)):
            if target:
                writer = EventWriter(
                    target,
                    format,
                    source=self.source_file or scan.footage.name,
                    live=scan.footage.live,
                    labelled=self._labelled,
                    by_clip=bool(self._clips and (scan.ignored or not self.source_file)),
                    fps=scan.fps if is_folder else None,
                    ignored=scan.ignored,
                )
                self._writers.append(writer)

    def _write(self, event: Event, folder: "ClipFolder | None") -> None:
        self.begin()
        clip = None
        try:
            clip = folder.save(event) if folder else None
        finally:  # An event whose clip cannot be saved is still an event.
            for writer in self._writers:
                writer.write(event, clip)

    def _check(self) -> None:
        if self._clips:
            if os.path.lexists(self._clips) and not self._clips.is_dir():
                raise OutputError(f"{self._clips}: cannot hold clips: it is not a folder")
            check_writable(self._clips / "clip.mp4")
        for file, kind in ((self._output, Kind.EVENTS), (self._report, Kind.REPORT)):
            if file:
                check_output(file, kind, filter(None, [self.source_file]))
        check_apart(self._output, self._report, self._clips and self._clips / "clip.mp4")


class _DurableFile(io.TextIOWrapper):
    """Flushing waits for the disk, so that a power cut loses no finished event either."""

    def flush(self) -> None:
        try:
            super().flush()
            os.fsync(self.fileno())
        except OSError as error:
            error.filename = self.name
            raise


def _open_event_file(path: Path) -> TextIO:
    check_output(path, Kind.EVENTS)  # again, as a camera may have kept the scan waiting for hours
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    return _DurableFile(path.open("wb"), encoding="utf-8")


def _as_file(source: object) -> Path | None:
    if isinstance(source, Clip):
        source = source.path
    if not isinstance(source, str | os.PathLike) or source == "-":
        return None
    path = input_path(source)
    if path.is_dir():
        return path.resolve()
    return path.parent.resolve() / path.name if path.is_file() else None


def _cause(error: BaseException) -> str:
    if isinstance(error, KinetraceError):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or "an output failed"
    return type(error).__name__ if isinstance(error, Exception) else "it was interrupted"
