"""The time and memory that a scan takes, on one core."""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice, repeat
from pathlib import Path

import av
import numpy as np

from kinetrace import iter_frames, read_frames, scan
from kinetrace.synthetic.draw import SensorNoise
from kinetrace.video import probe, resize
from kinetrace.video.clip import Pixels, Size

from ..data import data_files
from ..results import Row
from ..speed.decoding import PYAV
from ..speed.fresh import in_fresh_process, scan_file
from ..speed.length import looped
from ..speed.timing import OURS, Race, measure
from .timelines import weizmann_model

_FPS = 30
_CAMERAS = {"1080p, 4 Mbit/s": ((1080, 1920), 4_000_000), "480p, 1 Mbit/s": ((480, 640), 1_000_000)}


def speed(quick: bool) -> list[Row]:
    model, count, rows = weizmann_model(), _FPS * (1 if quick else 20), []
    moving = (iter_frames(clip, color="rgb") for clip in data_files("weizmann/*/*")[::9])
    moving_frames = list(islice(chain.from_iterable(moving), count))
    scenes = {
        "five subjects": _five_subjects(),
        "one subject": cycle(moving_frames),
        "still": repeat(moving_frames[0]),
    }
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "camera.mp4")
        for camera, (size, bit_rate) in _CAMERAS.items():
            for scene, frames in scenes.items():
                _record(path, islice(frames, count), size, bit_rate)
                contenders = {PYAV: lambda _: _decode(path), OURS: lambda _: [*scan(model, path)]}
                [row] = measure(Race(count, contenders, (1,)), 1 if quick else 3)
                in_events = sum(event.end - event.start for event in scan(model, path))
                length = count / _FPS
                rows.append({"camera": camera, "scene": scene, "length": length, **row})
                rows[-1]["at_once"] = in_events / length
    return rows


def _five_subjects() -> Iterator[Pixels]:
    """Five clips in a grid of six, each played forwards and backwards without end."""
    names = "daria_walk", "eli_jack", "ido_wave2", "ira_pjump", "lena_side"
    clips = [read_frames(data_files(f"weizmann/*/{name}.*")[0], color="rgb") for name in names]
    wall = np.full_like(clips[0][0], 110)
    for tiles in zip(*(cycle([*clip, *clip[-2:0:-1]]) for clip in clips), strict=False):
        yield np.vstack([np.hstack(tiles[:3]), np.hstack([*tiles[3:], wall])])


def memory(quick: bool) -> list[Row]:
    """The long public video, played again and again."""
    video = data_files("long/*.mp4")[0]
    with tempfile.TemporaryDirectory() as scratch:
        model, path, rows = Path(scratch, "model.ktm"), Path(scratch, "long.mp4"), []
        weizmann_model().save(model)
        for minutes in (0.5, 1) if quick else (6, 60):
            looped(video, path, minutes * 60 / probe(video).duration)
            rows.append({"minutes": minutes, **in_fresh_process(scan_file, model, path)})
    return rows


def _record(path: Path, frames: Iterable[Pixels], size: Size, bit_rate: int) -> None:
    """As a camera would: with noise, at a steady bit rate, and a key frame every two seconds."""
    noise = SensorNoise(size, 2, np.random.default_rng(0))
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", _FPS, {"preset": "veryfast", "g": str(2 * _FPS)})
        (stream.height, stream.width), stream.bit_rate = size, bit_rate
        for frame in frames:
            pixels = resize(frame, size)[np.newaxis]
            noise.add(pixels)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels[0], "rgb24")))
        output.mux(stream.encode(None))


def _decode(path: Path) -> None:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        deque(container.decode(video=0), 0)
