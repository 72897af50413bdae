"""`scan`, which reads a source and pushes it to a `Scanner`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping

from kinetrace.results import Event, WindowScores
from kinetrace.scanning.scanner import ModelLike, Scanner
from kinetrace.scanning.selection import PolygonLike
from kinetrace.tracking import BoxesLike, Notes, Subject
from kinetrace.video.clip import Pixels, focus_of, rate_of
from kinetrace.video.footage import Footage, FootageLike, Frame, open_footage
from kinetrace.video.footage.cores import Turn
from kinetrace.video.footage.loop import FootageLoop
from kinetrace.video.regions import RegionLike, as_regions
from kinetrace.video.views import View


def scan(
    model: ModelLike,
    source: FootageLike,
    *,
    fps: float | None = None,
    boxes: BoxesLike | None = None,
    name: str | None = None,
    updates: bool = False,
    only: Iterable[str] = (),
    thresholds: Mapping[str, float] | None = None,
    zones: Mapping[str, PolygonLike] | None = None,
    ignore: Iterable[RegionLike] = (),
    whole: bool = False,
    min_duration: float = 0.5,
    pause: float = 0.5,
    min_area: float | None = None,
    window: float | None = None,
    nearest: bool = False,
    on_window: Callable[[WindowScores], object] | None = None,
    on_frame: Callable[[View, list[Subject]], object] | None = None,
    on_look: Callable[[int | None, float, Pixels], object] | None = None,
    decode_all: bool | None = None,
    timeout: float = 10.0,
    give_up: float | None = None,
    certificate: str | os.PathLike[str] | None = None,
    keep: bool = False,
    wait: bool = False,
    turn: Turn | None = None,
    notify: Callable[[str], None] | None = None,
    progress: Callable[[float], object] | None = None,
) -> "Scan":
    """The events in long or live video, as they finish, or with `updates` as they happen.

    `model`, and the arguments from `name` to `on_look`, are those of `Scanner`. The name is by
    default the source's own, without its password.

    Args:
        source: a file, an array at `fps` frames a second, a pipe, or an RTSP or HTTP address.
        boxes: a detector's boxes to follow in place of what moves, as `track` takes them.
        decode_all: also decode the stretches of H.264 and HEVC in which nothing seems to move. By
            default that is done only for `on_frame`, which would be shown old pixels in them.
        timeout: the seconds of silence after which a stream is opened again.
        give_up: the seconds without video after which a stream is an error. None waits for ever.
        certificate: the file of the one certificate that an https or rtsps camera must show.
        keep: let `Scan.excerpt` give the frames of the latest event.
        wait: keep trying a camera that is down at the start, as one that is lost later is.
        turn: lets a live source share a few cores with others, as `kinetrace scan --jobs` does.
        notify: called with a line of text when the source is lost, back or damaged, the scene is
            too crowded, or the boxes do not fit the video.
        progress: called with the seconds scanned, for each frame.

    Example:
        for event in scan("model.ktm", "day.mp4", ignore=["0,0,100%,10%"]):
            print(event.start, event.end, event.label)
    """
    scanner = Scanner(
        model,
        name=name,
        updates=updates,
        only=only,
        thresholds=thresholds,
        zones=zones,
        ignore=[*as_regions(ignore), *focus_of(source).ignore],
        whole=whole,
        min_duration=min_duration,
        pause=pause,
        min_area=min_area,
        window=window,
        nearest=nearest,
        on_window=on_window,
        on_frame=on_frame,
        on_look=on_look,
    )
    if boxes is not None:
        scanner.check_follows()
    notes = Notes(source, boxes, notify)
    footage = open_footage(
        source,
        fps=fps,
        timeout=timeout,
        give_up=give_up,
        certificate=certificate,
        keep=keep,
        wait=wait,
        turn=turn,
        notify=notify,
    )
    if boxes is None and not (on_frame if decode_all is None else decode_all):
        footage.skip_stillness(scanner._is_idle, scanner.ignored)
    return Scan(footage, scanner, notes, progress, rate_of(source, fps), source)


class Scan(FootageLoop[Event]):
    """An iterator of `Event`, and a context manager that closes its source.

    Ctrl-C while it works gives the open events first, and raises `KeyboardInterrupt` after them.
    So does an error in the source.
    """

    fps: float
    """The rate at which the source is read, if it is an array or a folder of images."""

    def __init__(
        self,
        footage: Footage,
        scanner: Scanner,
        notes: Notes,
        progress: Callable[[float], object] | None,
        fps: float,
        source: FootageLike,
    ) -> None:
        super().__init__(footage)
        self.name = scanner.name = scanner.name or footage.name
        self.source, self.labels = source, scanner.labels
        self.ignored, self.fps = scanner.ignored, fps
        self._scanner, self._notes, self._progress = scanner, notes, progress

    @property
    def seconds(self) -> float:
        """How far the scan has come."""
        return max(self._scanner.time, 0.0)

    @property
    def pending_since(self) -> float:
        """As `Scanner.pending_since`."""
        return self._scanner.pending_since

    @property
    def passed_over(self) -> float:
        """As `Scanner.passed_over`."""
        return self._scanner.passed_over

    def snapshot(self, event: Event) -> View | None:
        """The frame at the peak of the event that was just given, as `Scanner.snapshot`."""
        return self._scanner.snapshot(event)

    def excerpt(self, start: float, end: float) -> Iterator[View]:
        """Frames of the latest event again, with the ignored regions painted over."""
        return (View(frame, frame.time, self.ignored) for frame in self.footage.excerpt(start, end))

    def _take(self, frame: Frame | None) -> Iterator[Event]:
        if frame:
            events = self._scanner.push(frame, frame.time, self._notes.boxes(frame))
        else:
            events = self._scanner.flush()
        if self._scanner.crowded:
            self._notes.crowded(self.seconds)
        if self._progress and (frame or self.seconds):
            self._progress(self.seconds)
        yield from events
        self.footage.forget(self._scanner.pending_since)

    def _finish(self) -> None:
        self._notes.finish()
