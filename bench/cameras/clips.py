"""Measures what saving clips adds to a 1080p scan, and writes the tables of docs/clips.md."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice, pairwise
from pathlib import Path

import av
from tests.support.stream_server import Reply, StreamServer

from kinetrace import read_frames, scan
from kinetrace.report import ClipSettings, Keeper
from kinetrace.report.entries import Entry
from kinetrace.scanning import Scan

from ..data import data_files
from ..pages import provenance
from ..results import Results, Row, rows_of
from ..runner import run, sections
from ..speed.length import looped
from ..target import Target, verdicts
from .costs import _record
from .timelines import weizmann_model

_FPS = 30
_model = cache(weizmann_model)


def from_file(quick: bool) -> list[Row]:
    """The best of a few runs, by the clock and by the CPU time of all threads."""
    runs: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    with _recording(quick, "mp4", 1) as path:
        for clips in (False, True) * (1 if quick else 3):
            model, began, cpu = _model(), time.perf_counter(), time.process_time()
            saved = _run(scan(model, path, keep=clips), clips)
            runs[clips].append((time.perf_counter() - began, time.process_time() - cpu))
    plain, kept = ([min(each) for each in zip(*runs[key], strict=True)] for key in (False, True))
    return [{"clips": saved, "plain": plain, "kept": kept}]


def live(quick: bool) -> list[Row]:
    """For long enough that a scan which fell behind would drop frames."""
    with _recording(quick, "ts", 1 if quick else 6) as path:
        with av.open(path) as file:
            starts = [packet.pos for packet in file.demux(video=0) if packet.size]
        data = path.read_bytes()
    parts = [data[a:b] for a, b in pairwise([0, *starts[1:], len(data)])]
    model, lags = _model(), []

    def progress(seconds: float) -> None:
        lags.append(time.monotonic() - seconds)
        if seconds > len(parts) / _FPS - 0.5:
            events.stop()

    with StreamServer(Reply(_in_real_time(parts), then="stall")) as server:
        events = scan(model, server.url, keep=True, progress=progress, give_up=10)
        saved = _run(events, True)
    # The first seconds are spent on studying the stream, and then on catching up.
    lag = max(lags[len(lags) // 10 :]) - min(lags)
    dropped = events.footage.dropped
    return [{"seconds": events.seconds, "clips": saved, "dropped": dropped, "lag": lag}]


def _in_real_time(parts: list[bytes]) -> Iterator[bytes]:
    began = time.monotonic()
    for number, part in enumerate(parts):
        time.sleep(max(began + number / _FPS - time.monotonic(), 0))
        yield part


@contextmanager
def _recording(quick: bool, suffix: str, laps: int) -> Iterator[Path]:
    """Walks with a still second after each, so that most of the video goes into clips."""
    clips = (read_frames(path, color="rgb") for path in data_files("weizmann/walk/*"))
    frames = chain.from_iterable([*clip[: 2 * _FPS], *[clip[-1]] * _FPS] for clip in clips)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "lap.mp4")
        _record(path, islice(frames, _FPS * (3 if quick else 20)), (1080, 1920), 4_000_000)
        yield looped(path, Path(scratch, f"camera.{suffix}"), laps)


def _run(events: Scan, clips: bool) -> int:
    """Returns the number of clips."""
    entries: list[Entry] = []
    with tempfile.TemporaryDirectory() as folder, events:
        settings = ClipSettings(folder, limit=10**9) if clips else None
        with Keeper(events, entries.append, clips=settings) as keeper:
            for event in events:
                keeper.add(event)
    return sum(entry.clip is not None for entry in entries)


def targets(results: Results) -> Iterator[Target]:
    for row in rows_of(results, "file"):
        for name, plain, kept in zip(("Time", "CPU time"), row["plain"], row["kept"], strict=True):
            yield Target(f"{name} with {row['clips']} clips over without", kept / plain, high=1.2)
    for row in rows_of(results, "live"):
        what = f"Live for {row['seconds']:.0f} s with {row['clips']} clips"
        yield Target(f"{what}: frames dropped", row["dropped"], high=0)
        yield Target(f"{what}: most seconds behind", row["lag"], high=2)


def page_parts(results: Results) -> dict[str, str]:
    return {"targets": verdicts(targets(results)), "run": provenance(results)}


if __name__ == "__main__":
    parts = sections({"file": from_file, "live": live})
    run("clips", __doc__, parts, "docs/clips.md", page_parts, targets)
