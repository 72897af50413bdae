"""Gives damaged videos to every reader, under a cap on memory and on each file's time.

    python -m real_files.damage FOLDER COUNT SEED

It prints a count of the outcomes as JSON, or fails with the name of the file, which it keeps.
"""

import faulthandler
import json
import resource
import signal
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import kinetrace
from kinetrace import KinetraceError, drawing
from support.clips import moving_pattern, packet_spans, silence, write_clip, write_images

MEMORY = 4 << 30
SECONDS = 20  # of CPU time, for one file
FRAMES = 8
FILES = {
    "h264.mp4": {"before": silence},
    "faststart.mp4": {"container_options": {"movflags": "faststart"}},
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mp4": {"codec": "libx265", "container_options": {"movflags": "faststart"}},
    "h264.mkv": {},
    "hevc.mkv": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True},
    "h264.flv": {},
    "wmv2.wmv": {"codec": "wmv2"},
    "gif.gif": {"codec": "gif", "pix_fmt": "pal8"},
    "h264.ts": {},
    "hevc.ts": {"codec": "libx265"},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "mjpeg.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True},
    "raw.y4m": {"codec": "rawvideo"},
    "raw.h264": {},
    "raw.hevc": {"codec": "libx265"},
}
IMAGES = ("png", "jpg", "bmp", "tif", "webp", "pgm")
# These state no length, so what is left of them may be a whole, shorter file.
OPEN_ENDED = ("fragments.mp4", "mpeg2.mpg", "mjpeg.mjpeg", "raw.y4m")
LIES = (b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\0\0\x3f\xf0")


def cut(data, rng):
    return data[: rng.integers(1, len(data))]


def flip(data, rng):
    flipped = np.frombuffer(data, np.uint8).copy()
    count = rng.integers(1, 12)
    flipped[rng.integers(len(data), size=count)] ^= rng.integers(1, 256, count, np.uint8)
    return flipped.tobytes()


def _block(data, rng):
    start = rng.integers(len(data))
    return start, min(start + 2 ** rng.integers(2, 12), len(data))


def zero(data, rng):
    start, end = _block(data, rng)
    return data[:start] + bytes(end - start) + data[end:]


def repeat(data, rng):
    start, end = _block(data, rng)
    return data[:end] + data[start:]


def lie(data, rng):
    """A huge or empty number in the header, at either end of the file."""
    at = rng.integers(min(len(data) - 4, 700))
    at = at if rng.random() < 0.75 else len(data) - 4 - at
    return data[:at] + LIES[rng.integers(len(LIES))] + data[at + 4 :]


def frames_read(path):
    return len(kinetrace.read_frames(path))


def frames_stored(read):
    def count(path):
        result = read(path)
        return None if result.losses else len(result.times)

    return count


def frames_scanned(path):
    times = []
    with kinetrace.scan(None, path, progress=times.append) as events:
        list(events)
    return None if events.footage.losses else len(times)


def frames_shown(path):
    return len(list(drawing.iter_panels(path, panels=["mask"], settings={"size": 32})))


READERS = {
    "read_frames": frames_read,
    "stream_motion": frames_stored(kinetrace.stream_motion),
    "stream_features": frames_stored(kinetrace.stream_features),
    "scan": frames_scanned,
    "show": frames_shown,
}


def write_originals(folder):
    """For each video: its path, and the file in it to damage."""
    noise = np.random.default_rng(0).integers(40, size=(FRAMES, 48, 64), dtype=np.uint8)
    frames = moving_pattern(FRAMES, 48, 64) // 2 + noise
    files = [write_clip(folder / n, frames, options={"g": "4"}, **FILES[n]) for n in FILES]
    folders = [write_images(folder / kind, frames, "{}." + kind) for kind in IMAGES]
    return [(file, file) for file in files] + [(f, f / f"2.{f.name}") for f in folders]


def may_pass_for_whole(name, left, spans):
    """Whether what is `left` of a file is a valid, shorter one."""
    if name.endswith(".ts"):
        return len(left) % 188 == 0
    if name == "raw.hevc":  # It ends in a unit that is no slice, or before a slice has begun.
        unit = left.rpartition(b"\0\0\1")[2]
        return len(unit) < 8 or unit[0] >> 1 >= 32 or any(0 <= len(left) - s < 4 for s, _ in spans)
    between = not any(start < len(left) < start + length for start, length in spans if start)
    # FFmpeg notices most cuts within a frame of H.264, but not all.
    return name == "raw.h264" or (name in OPEN_ENDED and between)


def main(folder, count, seed):
    originals, outcomes = write_originals(folder), Counter()
    rng = np.random.default_rng(seed)
    spans = {file: packet_spans(file) for video, file in originals if file == video}
    for number in range(count):
        video, file = originals[number % len(originals)]
        whole, harm = file.read_bytes(), rng.choice([cut, flip, zero, repeat, lie])
        file.write_bytes(damaged := harm(whole, rng))
        case = f"{number}: {harm.__name__} {file}"
        print(case, file=sys.stderr)
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        for name, read in READERS.items():
            # Drawing is slow, and reads as read_frames does.
            if name == "show" and rng.random() > 0.1:
                continue
            try:
                frames = read(video)
            except KinetraceError as error:
                outcomes["messages of several lines"] += "\n" in str(error)
                outcomes[f"{name} refused"] += 1
                continue
            outcomes[f"{name} {'reported' if frames is None else 'read'}"] += 1
            if harm is cut and frames not in (None, FRAMES):
                unseen = may_pass_for_whole(file.name, damaged, spans.get(file, []))
                assert unseen, f"{case}: {name} took {frames} frames for the whole"
        file.write_bytes(whole)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    faulthandler.enable()
    warnings.simplefilter("ignore")
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
