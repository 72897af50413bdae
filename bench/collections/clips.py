"""Thousands of clips with distinct frames, cut without encoding from one recording a class."""

import io
from itertools import product
from pathlib import Path

import av
import numpy as np
from scipy.ndimage import gaussian_filter

CLASSES = 101
_HEIGHT, _WIDTH = 240, 320
_LENGTHS = range(35, 76)
_KEY_EVERY = 5
_STARTS = range(0, 100, _KEY_EVERY)
_PEOPLE = 25


def write_collection(folder: Path, count: int, classes: int = CLASSES) -> None:
    """Writes `count` clips as `folder/CLASS/personNN_K.mp4`."""
    cuts = list(product(_STARTS, _LENGTHS))
    for label in range(classes):
        rng, place = np.random.default_rng(label), folder / f"action{label:03}"
        place.mkdir(parents=True)
        with av.open(_recording(rng)) as source:
            packets = [packet for packet in source.demux(video=0) if packet.size]
            for number, cut in enumerate(
                rng.permutation(cuts)[: len(range(label, count, classes))]
            ):
                path = place / f"person{(label + number) % _PEOPLE:02}_{number}.mp4"
                _remux(source.streams.video[0], packets[cut[0] : cut.sum()], path)


def _recording(rng: np.random.Generator) -> io.BytesIO:
    """Two textured parts swing before a textured wall, in a way that only this class does."""
    wall, *parts = (_texture(shape, rng) for shape in ((_HEIGHT, _WIDTH), (90, 40), (30, 50)))
    rates, phases = rng.uniform(0.02, 0.15, (2, 2)), rng.uniform(0, 2 * np.pi, (2, 2))
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as output:
        options = {"preset": "ultrafast", "g": str(_KEY_EVERY), "crf": "32", "threads": "1"}
        stream = output.add_stream("libx264", 25, options, width=_WIDTH, height=_HEIGHT)
        for time in range(_STARTS[-1] + _LENGTHS[-1]):
            frame = wall.copy()
            for part, where in zip(parts, np.sin(rates * time + phases), strict=True):
                top, left = (np.subtract(wall.shape, part.shape) * (0.5 + 0.3 * where)).astype(int)
                frame[top : top + len(part), left : left + part.shape[1]] = part
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        output.mux(stream.encode(None))
    file.seek(0)
    return file


def _texture(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    noise = gaussian_filter(rng.normal(size=shape), 3)
    return (rng.uniform(60, 190) + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def _remux(template: av.VideoStream, packets: list[av.Packet], path: Path) -> None:
    with av.open(path, "w") as output:
        stream = output.add_stream_from_template(template)
        for packet in packets:
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base = stream, packet.time_base
            copy.pts = copy.dts = packet.pts - packets[0].pts
            copy.duration, copy.is_keyframe = packet.duration, packet.is_keyframe
            output.mux(copy)
