"""Reading what files store: the parser's speed, and the error of stored vectors on known pans."""

from collections import deque
from pathlib import Path

import av
import numpy as np
from tests.support.clips import write_clip
from tests.support.warps import warped_scene

import kinetrace

from ..data import data_files
from ..results import Row
from .decoding import PYAV
from .inputs import Inputs, jhmdb_clips
from .timing import OURS, Race, measure

ENCODING = "encode_features"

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


def parser(inputs: Inputs) -> list[Row]:
    """A row for each long HEVC file. Encoding is timed on a few frames, and scaled to them all."""
    files = [path for path in data_files("hevc/*") if path.suffix in (".265", ".bin")]
    counts = {path: _packet_count(path) for path in files}
    long = [path for path in files if counts[path] >= _FEWEST_FRAMES]
    if not inputs.plan.race_seconds:
        long = [min(long, key=lambda path: path.stat().st_size)]
    return [_race(path, counts[path], inputs) for path in long]


def _race(path: Path, frames: int, inputs: Inputs) -> Row:
    def decode(_: int) -> None:
        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            deque(container.decode(video=0), 0)

    contenders = {
        OURS: lambda _: kinetrace.stream_features(path),
        "iter_stream_features": lambda _: deque(kinetrace.iter_stream_features(path), 0),
        PYAV: decode,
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
