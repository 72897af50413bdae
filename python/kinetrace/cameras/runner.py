"""Scanning cameras side by side: a thread for each, which take turns on the cores."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kinetrace.alerts import Sender
from kinetrace.errors import InputError, is_misplaced_url, redact
from kinetrace.extraction.batch import job_count
from kinetrace.recognizer import Model
from kinetrace.report import ScanOutputs
from kinetrace.report.entries import Entry, Origin, Summary, failure_of
from kinetrace.report.keeper import Keeper
from kinetrace.scanning import Scan, Scanner, scan
from kinetrace.text import printable
from kinetrace.video.footage import is_url
from kinetrace.video.footage.cores import Cores, Turn
from kinetrace.video.footage.opening import TIMEOUT

MOST_CAMERAS = 256
_POLL = 0.1


@dataclass(frozen=True)
class Camera:
    name: str
    address: str = field(repr=False)
    """Anything that `scan` opens. It may hold a password."""
    model: Model | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """More arguments of `scan`."""

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that its events can have."""
        return Scanner(self.model, only=self.options.get("only", ())).labels

    def tell(self, news: str) -> str:
        """The news under the camera's name. Its address may hold a secret that has no mark."""
        prefix = f"{self.name}: "
        if is_url(self.address):
            news = news.removeprefix(prefix).replace(redact(self.address.strip()), self.name)
        return prefix + news.removeprefix(prefix)


def named_cameras(
    addresses: Sequence[str], model: Model | None, options: Mapping[str, Any]
) -> list[Camera]:
    """Each under its address, less any secret. Two that differ only in that get a number."""
    cameras, counts = [], Counter[str]()
    for address in dict.fromkeys(addresses):
        name = "stdin" if address == "-" else printable(address)
        if is_url(address) or is_misplaced_url(address):
            name = redact(address.strip())
        counts[name] += 1
        number = f"({counts[name]}) " if counts[name] > 1 else ""
        cameras.append(Camera(number + name, address, model, options))
    return cameras


@dataclass(eq=False)
class _Progress:
    camera: Camera
    scan: Scan | None = None
    seconds: float = 0.0
    duration: float | None = None
    seen: float = field(default_factory=time.monotonic)
    """When the scan last came further, or began."""
    has_frames: bool = False
    up: bool | None = None
    ended: bool = False
    error: Exception | None = None


class CameraGroup:
    """Scans each camera until it ends or fails, which disturbs no other, or until `stop`.

    Args:
        outputs: where the events go. `run` must be called inside its `writing`.
        updates: give the outputs starts and updates too.
        jobs: how many of the live sources may work at one time.
        wait: keep trying a camera that is down at the start, as one that is lost later is.
            False is for a single address, whose error `run` raises.
        notify: called with each line of news, from any thread.
    """

    def __init__(
        self,
        cameras: Sequence[Camera],
        outputs: ScanOutputs,
        *,
        updates: bool = False,
        jobs: int | None = None,
        wait: bool = True,
        notify: Callable[[str], None],
    ) -> None:
        if len(cameras) > MOST_CAMERAS:
            raise InputError(f"one process scans at most {MOST_CAMERAS} cameras")
        self._all = [_Progress(camera) for camera in cameras]
        self._outputs, self._notify = outputs, notify
        self._senders: Sequence[Sender] = ()
        self.labels = {each.name: each.labels for each in cameras}
        self._updates, self._wait, self._cores = updates, wait, Cores(job_count(jobs))
        self._stopped = False
        self._output_error: Exception | None = None

    def stop(self) -> None:
        """Ends `run` after the open events. Safe from another thread or a signal handler."""
        self._stopped = True

    def run(
        self,
        senders: Sequence[Sender] = (),
        progress: Callable[[float, float | None], object] = lambda *_: None,
    ) -> None:
        """Raises an output's error. A camera's is in its summary.

        `senders` get every start, update and end, and are told which cameras are up. `progress` is
        given the first camera's seconds and length.
        """
        self._senders = senders
        threads = [threading.Thread(target=self._run, args=[x], daemon=True) for x in self._all]
        for thread in threads:
            thread.start()
        # A camera that is still connecting has nothing to finish, and cannot be stopped.
        while working := [
            thread
            for thread, each in zip(threads, self._all, strict=True)
            if thread.is_alive() and (each.scan or not self._stopped)
        ]:
            working[0].join(_POLL)
            for each in self._all:
                self._look_at(each)
            progress(self._all[0].seconds, self._all[0].duration)
        if error := self._output_error or (None if self._wait else self._all[0].error):
            raise error

    def summaries(self) -> list[Summary]:
        found = []
        for each in self._all:
            failure = each.camera.tell(failure_of(each.error)) if each.error else None
            never_opened = Summary(Origin(each.camera.name), failure=failure)
            found.append(Summary.of(each.scan, failure) if each.scan else never_opened)
        return found

    def _look_at(self, each: _Progress) -> None:
        if self._stopped and each.scan:
            each.scan.stop()
        silence = time.monotonic() - each.seen
        up = not each.ended and silence < each.camera.options.get("timeout", TIMEOUT)
        # One that is still connecting is not yet down, or every start would raise that alarm.
        if up is not each.up and (each.has_frames or not up):
            each.up = up
            for sender in self._senders:
                sender.set_available(each.camera.name, up)

    def _run(self, each: _Progress) -> None:
        turn = Turn(self._cores)
        try:
            self._scan(each, turn)
        except Exception as error:
            each.error = error
            if len(self._all) > 1 and not self._stopped:
                self._notify(each.camera.tell(f"{failure_of(error)}; the other sources go on"))
        finally:
            turn.end()
            each.ended = True

    def _scan(self, each: _Progress, turn: Turn) -> None:
        camera, outputs = each.camera, self._outputs

        def notify(news: str) -> None:
            self._notify(camera.tell(news))

        def progress(seconds: float) -> None:
            if not each.has_frames:
                each.has_frames, each.duration = True, events.footage.duration
                self._write(outputs.begin, origin, events.footage.live)
            if seconds > each.seconds or not seconds:
                each.seconds, each.seen = seconds, time.monotonic()

        def deliver(entry: Entry) -> None:
            self._write(outputs.add, entry)

        events: Scan = scan(
            camera.model,
            camera.address,
            name=camera.name,
            updates=self._updates or bool(self._senders),
            keep=outputs.needs_frames,
            wait=self._wait,
            turn=turn,
            notify=notify,
            progress=progress,
            **camera.options,
        )
        each.scan, origin = events, Origin.of(events)
        clips, thumbnails = outputs.clips, outputs.thumbnails
        with (
            events,
            Keeper(events, deliver, clips=clips, thumbnails=thumbnails, notify=notify) as keeper,
        ):
            try:
                for event in () if self._stopped else events:
                    for sender in self._senders:
                        sender.send(event, events.snapshot(event))
                    if event.finished:
                        keeper.add(event)
                    elif self._updates:  # It must not wait behind a clip.
                        deliver(Entry(event, origin))
            finally:
                turn.end()

    def _write(self, write: Callable[..., None], *arguments: object) -> None:
        """An output that fails ends every scan, as all share it."""
        try:
            write(*arguments)
        except Exception as error:
            self._output_error, self._stopped = self._output_error or error, True
