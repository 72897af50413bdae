"""What one core achieves: on recordings beside PyAV and DVR-Scan, and on many live cameras."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

import av
from tests.support.stream_server import Reply, StreamServer

from kinetrace import scan
from kinetrace.video import probe

from ..peers import peer_python
from ..results import Row
from ..speed.decoding import PYAV
from ..speed.timing import OURS, Race, measure
from .footage import (
    CAMERAS,
    FPS,
    KEY_SECONDS,
    WALK,
    camera_groups,
    camera_scenes,
    join,
    still_groups,
)

UNGATED = "--decode-all"
# Its options, and the seconds of video that it is timed on.
DVR_SCAN = {
    "DVR-Scan": ([], 2),
    "DVR-Scan, fast": (["-b", "CNT", "-df", "4", "-fs", "2"], 8),
}
_CAMERAS = 16
# Still groups of pictures before someone comes, and the seconds before that which are timed.
_QUIET_GROUPS, _SETTLED = 10, 8


@contextmanager
def _one_core() -> Iterator[None]:
    """Holds this thread, and the processes that it starts, to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def speed(quick: bool) -> list[Row]:
    scenes = {codec: camera_scenes(codec, quick) for codec in CAMERAS}
    with _one_core():
        return [
            {"codec": codec, "scene": scene, **_race(path, scene == "always busy", quick)}
            for codec, paths in scenes.items()
            for scene, path in paths.items()
        ]


def _race(path: Path, close: bool, quick: bool) -> Row:
    def decode(_: int) -> None:
        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            deque(container.decode(video=0), 0)

    contenders = {
        PYAV: decode,
        UNGATED: lambda _: [*scan(None, path, decode_all=True)],
        OURS: lambda _: [*scan(None, path)],
    }
    length = probe(path).duration or 0
    [row] = measure(Race(round(length * FPS), contenders, (1,)), 3 if close and not quick else 1)
    for name, (options, seconds) in () if quick else DVR_SCAN.items():
        row["seconds"][name] = row["frames"] / _dvr_scan_rate(path, options, seconds)
    return row | {"megabits": path.stat().st_size * 8e-6 / length}


def _dvr_scan_rate(path: Path, options: list[str], seconds: int) -> float:
    """Frames a second by its own count, which leaves out the time that it takes to start."""
    command = [peer_python("dvr-scan-headless==1.8.2.1"), "-m", "dvr_scan", "-i", path, "-so"]
    done = subprocess.run(
        [*command, "-dt", f"{seconds}s", *options], capture_output=True, text=True, check=True
    )
    [rate] = re.findall(r"avg ([\d.]+) FPS", done.stdout + done.stderr)
    return float(rate)


def cameras(quick: bool) -> list[Row]:
    return [{"codec": codec, **_watch(camera_groups(codec, quick))} for codec in CAMERAS]


def _watch(source: Path) -> Row:
    """This process serves the cameras, and the command watches them."""
    sent: dict[tuple[int, int], float] = {}
    arrival = _QUIET_GROUPS * KEY_SECONDS * FPS

    def play(camera: int, frames: list[bytes]) -> Iterator[bytes]:
        start = time.monotonic() + KEY_SECONDS * camera / _CAMERAS
        for number, frame in enumerate(frames):
            time.sleep(max(0, start + number / FPS - time.monotonic()))
            sent[camera, number] = time.monotonic()
            yield frame

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        urls, lines, errors = [], [], stack.enter_context((scratch / "errors").open("w+"))
        for camera in range(_CAMERAS):
            groups = still_groups(_QUIET_GROUPS + 2 * len(WALK), camera)
            if not camera:
                groups[_QUIET_GROUPS : _QUIET_GROUPS + len(WALK)] = WALK
            frames = _split(join(source, groups, scratch / "camera.ts"))
            urls.append(stack.enter_context(StreamServer(Reply(play(camera, frames)))).url)
        with _one_core():
            process = subprocess.Popen(
                [sys.executable, "-m", "kinetrace", "scan", *urls, "--updates"],
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env=os.environ | {"no_proxy": "*"},
            )
        stack.callback(process.kill)

        def listen() -> None:
            for line in process.stdout or ():
                lines.append((time.monotonic(), json.loads(line)))

        def cpu_at(number: int) -> tuple[float, float]:
            while (0, number) not in sent:
                if process.poll() is not None:
                    raise SystemExit(f"the scan ended early: {(scratch / 'errors').read_text()}")
                time.sleep(0.02)
            ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            return time.monotonic(), sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

        threading.Thread(target=listen, daemon=True).start()
        marks = [cpu_at(n) for n in (0, arrival - _SETTLED * FPS, arrival, arrival + 4 * FPS)]
        starts = [(heard, event["source"]) for heard, event in lines if event["state"] == "start"]
        process.terminate()
        process.wait(60)
        dropped = re.findall(r"(\d+) dropped frame", (scratch / "errors").read_text())
    shares = [(cpu - before) / (now - then) for (then, before), (now, cpu) in pairwise(marks)]
    delays = [heard - sent[0, arrival] for heard, url in starts if url == urls[0]]
    return {
        "cameras": _CAMERAS,
        **dict(zip(("starting", "still", "awake"), shares, strict=True)),
        "dropped": sum(map(int, dropped)),
        "delay": delays[0] if delays else None,
        "false": len(starts) - len(delays),
    }


def _split(path: Path) -> list[bytes]:
    """The bytes of an MPEG-TS file, a frame at a time."""
    with av.open(path) as container:
        places = [packet.pos for packet in container.demux(video=0) if packet.size]
    data = path.read_bytes()
    return [data[start:end] for start, end in pairwise([0, *places[1:], None])]
