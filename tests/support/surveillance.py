"""Footage that is hard for the gate, encoded as cameras do it, and the gate's score on it.

Frames here are planar 4:2:0 arrays of (H * 3 / 2, W), which an encoder takes as they are.
"""

from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

import av
import numpy as np
from scipy import ndimage

from kinetrace import scan
from kinetrace.video.decoding import DecodeLoop

from .outdoors import figure
from .scenes import texture

TOLERANCE = 0.3
"""Seconds by which the gate may move the start of an event."""


class Encoding(NamedTuple):
    encoder: str
    preset: str
    key_seconds: int
    b_frames: int = 0
    bits: float | None = None
    """For each pixel of each frame, at a steady rate. 1080p at 25 fps and 3 Mbit/s has 0.058."""
    crf: int | None = None

    def __str__(self):
        rate = f"{self.bits:.2f}bpp" if self.bits else f"crf{self.crf}"
        return f"{self.encoder}-{self.preset}-{rate}-key{self.key_seconds}s-b{self.b_frames}"


def record(path, frames, fps, encoding):
    """Encodes with closed groups of pictures of one length, and returns `path`."""
    keys = round(encoding.key_seconds * fps)
    settings = f"keyint={keys}:min-keyint={keys}:scenecut=0:open-gop=0:bframes={encoding.b_frames}"
    if encoding.encoder == "x265":
        settings += ":log-level=none:pools=none:frame-threads=1"
    with av.open(f"file:{path}", "w") as output:
        stream = output.add_stream(f"lib{encoding.encoder}", fps)
        for number, planes in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            if not number:
                rate = f"crf={encoding.crf}"
                if encoding.bits:
                    kbits = round(encoding.bits * frame.width * frame.height * fps / 1000)
                    rate = f"bitrate={kbits}:vbv-maxrate={kbits}:vbv-bufsize={2 * kbits}"
                stream.width, stream.height, stream.thread_count = frame.width, frame.height, 1
                stream.options = {
                    "preset": encoding.preset,
                    f"{encoding.encoder}-params": f"{settings}:{rate}",
                }
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def planar(grey):
    colour = np.full((len(grey) // 2, grey.shape[1]), 128, np.uint8)
    return np.vstack([grey.round().clip(0, 255).astype(np.uint8), colour])


def noisy(frames, deviation, seed=0):
    """Adds a sensor's noise, in which neighbours are a little alike, as after demosaicing."""
    rng, supply = np.random.default_rng(seed), None
    for frame in frames:
        if supply is None:
            shape = (3 * len(frame), frame.shape[1])
            supply = (deviation * texture(shape, rng, 0.6)).round().astype(np.int16).ravel()
        start = rng.integers(2 * frame.size)
        noise = supply[start : start + frame.size].reshape(frame.shape)
        yield (frame + noise).clip(0, 255).astype(np.uint8)


class Actor(NamedTuple):
    """Someone who stands, moves once, and stands again."""

    start: float
    seconds: float
    height: float
    """As a share of the picture's, like `feet`."""
    feet: float
    route: tuple[float, ...]
    """Places at even times, as shares of the picture's width."""
    contrast: float = 70
    """Grey levels between the clothes and the mean of what lies behind the route."""

    def draw(self, luma, empty, time):
        rows, columns = luma.shape
        times = np.linspace(self.start, self.start + self.seconds, len(self.route))
        x, tall = columns * np.interp(time, times, self.route), rows * self.height
        top = round(rows * self.feet - tall)
        left, right = np.clip([int(x - 0.35 * tall) - 1, int(x + 0.35 * tall) + 2], 0, columns)
        part = luma[top : top + round(tall) + 1, left:right]
        if not part.size:
            return
        first, last = np.clip(columns * np.sort(self.route)[[0, -1]], 0, columns).astype(int)
        behind = empty[top : top + len(part) : 4, first:last:4].mean()
        # Drawn at twice the size, so that a slow figure moves by less than a pixel.
        size, stride = 2 * np.array(part.shape), 0.8 * np.sin(7 * x / tall)
        mask = figure(size, 2 * (x - left), 2 * tall, 2 * tall, stride)
        cover = ndimage.uniform_filter(mask.astype(np.float32), 3)[::2, ::2]
        v, u = np.ogrid[: len(part), left - x : right - x - 0.5]
        creases = 1 + 0.2 * np.sin((40 * v + 55 * u) / tall)
        clothes = behind + np.copysign(self.contrast, 110 - behind) * creases
        part[...] = (part + cover * (clothes - part)).round().clip(0, 255)


def staged(backdrop, actors, seconds, fps):
    """The frames, without noise, of `actors` before a still frame."""
    rows = len(backdrop) * 2 // 3
    for number in range(round(seconds * fps)):
        time = number / fps
        if not number or any(0 <= time - a.start <= a.seconds + 1 / fps for a in actors):
            frame = backdrop.copy()
            for actor in actors:
                actor.draw(frame[:rows], backdrop[:rows], time)
        yield frame


def hard_actor(kind, start):
    """`brief` is in view for one second, and `slow` takes ten to go its own height."""
    return {
        "small": Actor(start, 4, 0.05, 0.6, (-0.01, 0.11)),
        "faint": Actor(start, 3, 0.3, 0.95, (1.06, 0.7), contrast=18),
        "brief": Actor(start, 1, 0.25, 0.97, (-0.05, 0.13, -0.05)),
        "slow": Actor(start, 6, 0.3, 0.7, (0.4, 0.5)),
    }[kind]


@contextmanager
def decoded_times():
    """Collects the times of the packets that the gate lets through, on the file's own clock."""
    times, real = [], DecodeLoop._decode

    def counting(loop, coded):
        if not coded.still:
            times.append(float(coded.packet.pts * coded.feed.time_base))
        return real(loop, coded)

    with patch.object(DecodeLoop, "_decode", counting):
        yield times


def judge(path, model=None, **options):
    """Scans a file with and without the gate. Events are given by their starts.

    `missed` have no counterpart that starts within `TOLERANCE`, and `lost` are those of them that
    nothing overlaps. `woken` counts the events with skipped frames since the event before.
    """
    with decoded_times() as every:
        wanted = sorted((e.start, e.end) for e in scan(model, path, decode_all=True, **options))
    with decoded_times() as some:
        got = sorted((e.start, e.end) for e in scan(model, path, **options))
    skipped = np.setdiff1d(every, some) - min(every)
    spare, missed, shifts = [start for start, _ in got], [], [0.0]
    for start, end in wanted:
        # Times in thirtieths or tenths of a second are not exact.
        if near := [other for other in spare if abs(other - start) <= TOLERANCE + 1e-6]:
            spare.remove(near[0])
            shifts.append(abs(near[0] - start))
        else:
            missed.append((start, end))
    starts = [0.0, *(start for start, _ in wanted)]
    return {
        "frames": len(every),
        "skipped": len(skipped),
        "events": len(wanted),
        "woken": int(np.count_nonzero(np.diff(np.searchsorted(skipped, starts)))),
        "missed": [round(start, 2) for start, _ in missed],
        "lost": [round(a, 2) for a, b in missed if not any(c < b and a < d for c, d in got)],
        "added": [round(start, 2) for start in spare],
        "shift": round(max(shifts), 3),
    }
