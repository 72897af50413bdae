"""Small video files for tests, made without kinetrace."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
from PIL import Image

BAR_ACTIONS = {"slide": (3, 0), "rise": (0, -3)}


class Unseekable:
    """A file object that can only be read on, as a pipe is."""

    def __init__(self, data):
        self.read = io.BytesIO(data).read


def moving_pattern(count=12, height=48, width=64):
    """Grey frames that compress well, differ from each other and have no symmetry."""
    t, y, x = np.ogrid[:count, :height, :width]
    waves = 60 * np.sin(x / 7 - t / 2.9) + 45 * np.sin(y / 5 + t / 4.3 + 1)
    return (125 + waves + 20 * (x / width - y / height)).round().astype(np.uint8)


def moving_bar(action, width, count):
    """Grey frames of a bright bar that does one of `BAR_ACTIONS`."""
    dx, dy = BAR_ACTIONS[action]
    frames = np.full((count, 80, 80), 30, np.uint8)
    for t, frame in enumerate(frames):
        x, y = 10 + dx * t, 52 + dy * t
        frame[y : y + 16, x : x + width] = 220
    return frames


def write_clip(
    path,
    frames=None,
    *,
    codec="libx264",
    pix_fmt="yuv420p",
    fps=25,
    stamps=None,
    options=None,
    full_range=False,
    container=None,
    container_options=None,
    before=None,
    configure=None,
):
    """Encodes grey or RGB frames (by default `moving_pattern()`) and returns `path`.

    `stamps` are the frames' times in units of 1 / fps. `before(output)` may add streams ahead of
    the video and return their packets, and `configure(stream)` may change the video stream.
    """
    frames = moving_pattern() if frames is None else frames
    defaults = {
        "libx264": {"crf": "10", "preset": "veryfast", "x264-params": "cpu-independent=1"},
        "libx265": {"crf": "10", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
        "libvpx-vp9": {"crf": "5", "deadline": "realtime"},
    }.get(codec, {"qmax": "2"})
    with av.open(f"file:{path}", "w", container, container_options=container_options) as output:
        others = before(output) if before else []
        stream = output.add_stream(codec, Fraction(fps), defaults | (options or {}))
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pix_fmt
        stream.codec_context.thread_count = 1
        if full_range:
            stream.codec_context.color_range = 2
        if configure:
            configure(stream)
        output.mux(others)
        for number, pixels in enumerate(frames):
            frame = _as_frame(pixels, pix_fmt, full_range)
            frame.pts = number if stamps is None else int(stamps[number])
            frame.time_base = 1 / Fraction(fps)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def _as_frame(pixels, pix_fmt, full_range):
    if pix_fmt == "pal8":
        # Inverted, so that indices taken for grey levels show.
        palette = np.repeat(np.arange(255, -1, -1, dtype=np.uint8)[:, None], 4, axis=1)
        palette[:, 0] = 255
        return av.VideoFrame.from_ndarray((255 - pixels, palette), "pal8")
    rgb = pixels if pixels.ndim == 3 else np.stack([pixels] * 3, axis=-1)
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
    return frame.reformat(format=pix_fmt, dst_color_range=2 if full_range else 1, threads=1)


def silence(output):
    """For `before=`: a short sound track."""
    stream = output.add_stream("aac", 8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8192), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    return stream.encode(frame) + stream.encode(None)


def cover_art(output):
    """For `before=`: an attached picture."""
    stream = output.add_stream("png", width=80, height=80)
    stream.pix_fmt = "rgb24"
    stream.disposition = av.stream.Disposition.attached_pic
    frame = av.VideoFrame.from_ndarray(np.zeros((80, 80, 3), np.uint8), "rgb24")
    return stream.encode(frame) + stream.encode(None)


def pack_b_frames(plain, packed):
    """Copies MPEG-4 with single B frames as DivX stores it: each in the chunk of the frame before
    it, and then a placeholder."""
    vop = b"\0\0\1\xb6"
    with av.open(f"file:{plain}") as old, av.open(f"file:{packed}", "w") as new:
        source = old.streams.video[0]
        stream = new.add_stream("mpeg4", 25, width=source.width, height=source.height)
        chunks = [bytes(packet) for packet in old.demux() if packet.size]
        chunks[0] = chunks[0].replace(vop, b"\0\0\1\xb2DivX503b1393p" + vop)
        for i in range(2, len(chunks), 2):
            chunks[i - 1 : i + 1] = chunks[i - 1] + chunks[i], vop + b"\x50\x4f"
        for i, chunk in enumerate(chunks):
            packet = av.Packet(chunk)
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 25), i, i
            packet.is_keyframe = chunk[chunk.index(vop) + 4] < 0x40
            new.mux(packet)
    return packed


def claim_frames(path, count):
    """Changes the number of frames that an AVI's headers state."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"avih") + 24, count)
    struct.pack_into("<I", content, content.index(b"strh") + 40, count)
    path.write_bytes(content)


def write_images(folder, frames, name="{}.png", numbers=None, **options):
    """Saves frames with Pillow, numbered from 1 unless `numbers` are given."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in zip(numbers or range(1, len(frames) + 1), frames, strict=True):
        Image.fromarray(frame).save(folder / name.format(number), **options)
    return folder


def packet_spans(path):
    """(first byte, length) of each video packet."""
    with av.open(f"file:{path}") as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def assert_close(frames, expected, tolerance=2.5):
    """The same shape, and every frame within a lossy codec's mean error."""
    assert frames.shape == expected.shape
    errors = np.abs(frames.astype(int) - expected).reshape(len(frames), -1).mean(axis=1)
    assert errors.max() <= tolerance
