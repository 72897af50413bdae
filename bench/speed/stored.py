"""Reading what files store: the parsers' speed, and the error of stored vectors on known pans."""

import subprocess
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

import av
import numpy as np
from tests.support.clips import write_clip
from tests.support.warps import warped_scene

import kinetrace
from kinetrace.video import resize

from ..data import data_files
from ..peers import peer_python
from ..results import Row
from .decoding import PYAV
from .inputs import SIZES, Inputs, jhmdb_clips, phone_frames
from .timing import OURS, Race, measure

ENCODING = "encode_features"
EXTRACTOR = "motion-vector-extractor"

_FEWEST_FRAMES = 250
_ENCODED_FRAMES = 8
_PAN_FRAMES = 16
_SEED = 3

_X264 = {"preset": "medium", "crf": "23"}
_X265 = "pools=none:frame-threads=1:log-level=none"
_ENCODERS = {
    "HEVC: B frames, 3 references": (
        "libx265",
        {"preset": "medium", "crf": "23", "x265-params": _X265},
    ),
    "H.264: P frames, 1 reference": ("libx264", _X264 | {"x264-params": "bframes=0:ref=1"}),
    "H.264: P frames, 3 references": ("libx264", _X264 | {"x264-params": "bframes=0:ref=3"}),
    "H.264: B frames, 3 references": ("libx264", _X264),
    "MPEG-4: P frames": ("mpeg4", {}),
    "MPEG-4: B frames": ("mpeg4", {"bf": "2"}),
    "MPEG-2: B frames": ("mpeg2video", {"bf": "2"}),
}

_CAMERA_FRAMES = 100
_CAMERA = {"preset": "veryfast", "g": "50", "bf": "0"}
# Scene, size, Mbit/s and x264's other options.
_RECORDINGS = {
    "Room, High profile, 2 Mbit/s": ("room", "720p", 2, {}),
    "Room, High profile, 4 Mbit/s": ("room", "1080p", 4, {}),
    "Room, Baseline profile, 4 Mbit/s": ("room", "1080p", 4, {"profile": "baseline"}),
    "Phone, B frames, 2 Mbit/s": ("phone", "720p", 2, {"bf": "3", "refs": "3"}),
    "Phone, B frames, 4 Mbit/s": ("phone", "1080p", 4, {"bf": "3", "refs": "3"}),
}
# It reads the file that each line names. It starts a thread for each core that it may use.
_EXTRACTING = """
import os, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from mvextractor.videocap import VideoCap
for line in sys.stdin:
    capture, frames = VideoCap(), 0
    capture.open(line.strip())
    capture.set_decode_frames(False)
    while capture.read()[0]:
        frames += 1
    capture.release()
    print(frames, flush=True)
"""


def vectors(inputs: Inputs) -> list[Row]:
    """`stream_motion` on H.264 as cameras record it. The peer gives vectors and no frames."""
    plan, rows = inputs.plan, []
    count = _CAMERA_FRAMES if plan.race_seconds else plan.frames["720p"]
    # A quick run installs nothing.
    python = peer_python(f"{EXTRACTOR}==2.0.0") if plan.race_seconds else None
    for name, (scene, size, rate, options) in _RECORDINGS.items():
        settings = _CAMERA | {"b": f"{rate}M", "maxrate": f"{rate}M", "bufsize": f"{rate}M"}
        path = inputs.scratch / "camera.mp4"
        _record(path, _scene(scene, SIZES[size], count), settings | options)
        contenders = {
            OURS: lambda _, path=path: kinetrace.stream_motion(path),
            "iter_stream_motion": lambda _, path=path: deque(kinetrace.iter_stream_motion(path), 0),
            PYAV: partial(_decode, path),
        }
        with ExitStack() as stack:
            if python:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                peer = subprocess.Popen([python, "-c", _EXTRACTING], text=True, **pipes)
                contenders[EXTRACTOR] = partial(_extract, stack.enter_context(peer), path)
                contenders[EXTRACTOR](1)  # Its start is not timed.
            [row] = measure(Race(count, contenders, (1,)), plan.repeats, plan.race_seconds / 2)
        rows.append({"file": name, "size": size, **row})
    return rows


def _scene(name: str, size: tuple[int, int], count: int) -> Iterator[np.ndarray]:
    """Someone walks into a room, with a sensor's noise; or a phone is held in the hand."""
    if name == "phone":
        yield from (resize(frame, size) for frame in phone_frames(count, "rgb"))
        return
    rng = np.random.default_rng(_SEED)
    noise = (3 * rng.standard_normal((2 * size[0], size[1], 1))).round().astype(np.int16)
    room = kinetrace.iter_frames(data_files("long/*.mp4")[0], start=4, size=size, color="rgb")
    for frame in islice(room, count):
        shifted = noise[rng.integers(size[0]) :][: size[0]]
        yield (frame + np.roll(shifted, rng.integers(size[1]), 1)).clip(0, 255).astype(np.uint8)


def _record(path: Path, frames: Iterator[np.ndarray], options: dict[str, str]) -> None:
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", 25, options)
        stream.codec_context.thread_count = 1
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width = pixels.shape[:2]
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        output.mux(stream.encode(None))


def _extract(peer: "subprocess.Popen[str]", path: Path, _: int) -> None:
    print(path, file=peer.stdin, flush=True)
    if int(peer.stdout.readline()) < _CAMERA_FRAMES - 4:
        raise RuntimeError(f"{EXTRACTOR} did not read {path} to its end")


def _decode(path: Path, _: int) -> None:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        deque(container.decode(video=0), 0)


def parser(inputs: Inputs) -> list[Row]:
    """A row for each long HEVC file. Encoding is timed on a few frames, and scaled to them all."""
    files = [path for path in data_files("hevc/*") if path.suffix in (".265", ".bin")]
    counts = {path: _packet_count(path) for path in files}
    long = [path for path in files if counts[path] >= _FEWEST_FRAMES]
    if not inputs.plan.race_seconds:
        long = [min(long, key=lambda path: path.stat().st_size)]
    return [_race(path, counts[path], inputs) for path in long]


def _race(path: Path, frames: int, inputs: Inputs) -> Row:
    contenders = {
        OURS: lambda _: kinetrace.stream_features(path),
        "iter_stream_features": lambda _: deque(kinetrace.iter_stream_features(path), 0),
        PYAV: partial(_decode, path),
    }
    plan = inputs.plan
    [row] = measure(Race(frames, contenders, (1,)), plan.repeats, plan.race_seconds)
    video = kinetrace.video.probe(path)
    start = kinetrace.Clip(path, end=(_ENCODED_FRAMES - 0.5) / video.fps)
    race = Race(_ENCODED_FRAMES, {ENCODING: lambda _: kinetrace.encode_features(start)}, (1,))
    [encoding] = measure(race, 1)
    row["seconds"][ENCODING] = encoding["seconds"][ENCODING] * frames / _ENCODED_FRAMES
    return {"file": path.name, "size": "{1}x{0}".format(*video.size), **row}


def _packet_count(path: Path) -> int:
    with av.open(path) as container:
        return sum(packet.size > 0 for packet in container.demux(video=0))


def pans(inputs: Inputs) -> list[Row]:
    """For each way of encoding, the end-point error in pixels of the valid blocks."""
    rng = np.random.default_rng(_SEED)
    errors: dict[str, list[np.ndarray]] = {name: [] for name in _ENCODERS}
    clips = jhmdb_clips(max(1, inputs.plan.scenes["320x240"] // 3))
    for clip in clips:
        picture = next(kinetrace.iter_frames(clip))
        frames, truth = warped_scene(picture, picture, "pan", rng, frames=_PAN_FRAMES)
        for name, (codec, options) in _ENCODERS.items():
            path = write_clip(inputs.scratch / "pan.mkv", frames, codec=codec, options=options)
            field = kinetrace.stream_motion(path)
            misses = np.linalg.norm(field.vectors - truth, axis=-1)
            errors[name].append(np.where(field.valid, misses, np.nan)[1:])
    return [
        {
            "encoding": name,
            "scenes": len(clips),
            "valid": float(np.isfinite(values).mean()),
            "median": float(np.nanmedian(values)),
            "mean": float(np.nanmean(values)),
            "within_a_pixel": float(np.less(values, 1).sum() / np.isfinite(values).sum()),
        }
        for name, values in errors.items()
    ]
