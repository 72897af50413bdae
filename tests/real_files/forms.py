"""One scene in each of the forms that videos come in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from PIL import Image

from support.clips import claim_frames, cover_art, pack_b_frames, silence, write_clip, write_images

COUNT = 21
SIDE = 24
EVEN = np.arange(COUNT)
UNEVEN = np.cumsum([0, *[1, 1, 2, 1] * 5])
MOVES = {"slide": (2, 0), "rise": (0, -2)}


def corner(action, t):
    """(x, y) of the square in frame `t`."""
    dx, dy = MOVES[action]
    return (4 if dx else 28) + dx * t, (44 if dy else 24) + dy * t


def scene(action, size=(72, 80)):
    """A bright, patterned square that crosses a dark wall."""
    y, x = np.mgrid[: size[0], : size[1]]
    frames = np.stack([50 + 15 * np.sin(x / 5) * np.cos(y / 7) + x / 4] * COUNT)
    square = 195 + 25 * np.sin(x / 2.3 + y / 9) + 25 * np.cos(y / 2.6 - x / 11)
    for t, frame in enumerate(frames):
        left, top = corner(action, t)
        part = frame[top : top + SIDE, left : left + SIDE]
        part[:] = square[: part.shape[0], : part.shape[1]]
    return frames.round().astype(np.uint8)


@dataclass
class Form:
    name: str
    write: Callable
    stored: str | None = "syntax"
    """What can be read without pixels: None, vectors, or all of the syntax."""
    size: tuple[int, int] = (72, 80)
    stamps: np.ndarray = field(default_factory=lambda: EVEN)


def encoded(**settings):
    return lambda path, frames: write_clip(path, frames, **settings)


def latin_title(path, frames):
    write_clip(path, frames, configure=lambda stream: stream.metadata.update(title="Oester"))
    path.write_bytes(path.read_bytes().replace(b"Oester", b"\xd6ster\xff"))


def claiming(count):
    return lambda path, frames: claim_frames(write_clip(path, frames, codec="mpeg4"), count)


def packed(path, frames):
    plain = path.with_name("plain.avi")
    pack_b_frames(write_clip(plain, frames, codec="mpeg4", options={"bf": "1", "g": "30"}), path)
    plain.unlink()


def trimmed(codec):
    def write(path, frames):
        with_hidden = np.concatenate([frames[:3], frames])
        write_clip(path, with_hidden, codec=codec, stamps=np.arange(COUNT + 3) - 3)

    return write


def turned(codec, turns):
    def write(path, frames):
        stored = np.rot90(frames, -turns, axes=(1, 2))
        write_clip(
            path, stored, codec=codec, configure=lambda s: s.set_display_rotation(90 * turns)
        )

    return write


def resized(frames, height, width):
    return np.array([Image.fromarray(frame).resize((width, height)) for frame in frames])


def wide_pixels(codec):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(5, 4)

    return lambda path, frames: write_clip(
        path, resized(frames, 72, 64), codec=codec, configure=configure
    )


def joined(first, second, scale=1):
    def write(path, frames):
        head = write_clip(path, frames[:10], stamps=EVEN + 9, **first).read_bytes()
        rest = resized(frames[10:], 72 * scale, 80 * scale)
        tail = write_clip(path, rest, stamps=EVEN[10:] + 9, **second).read_bytes()
        path.write_bytes(head + tail)

    return write


def images(name, **options):
    def write(folder, frames):
        write_images(folder, frames, name, **options)
        for litter in ("._1.png", "Thumbs.db", ".DS_Store", "notes 1.txt"):
            (folder / litter).write_text("not a frame")

    return write


HEVC = {"codec": "libx265"}
FULL = {"full_range": True}
FORMS = [
    Form("plain.mp4", encoded()),
    Form("latin title.avi", latin_title),
    Form("no count.avi", claiming(0), "vectors"),
    Form("low count.avi", claiming(5), "vectors"),
    Form("huge count.avi", claiming(2_000_000_000), "vectors"),
    Form("live.mkv", encoded(container_options={"live": "1"})),
    Form("packed.avi", packed, "vectors"),
    Form("late.ts", encoded(stamps=EVEN + 90_000)),
    Form("wall clock.mkv", encoded(stamps=EVEN + 25 * 1_700_000_000, **HEVC)),
    Form("variable.mp4", encoded(stamps=UNEVEN), stamps=UNEVEN),
    Form("edit list.mp4", trimmed("libx264")),
    Form("edit list hevc.mov", trimmed("libx265")),
    Form("portrait.MP4", turned("libx264", 1)),
    Form("upside down.mp4", turned("libx264", 2)),
    Form("phone.MOV", turned("libx265", 3)),
    Form("odd.mkv", encoded(pix_fmt="yuv444p"), size=(71, 79)),
    Form("small.mp4", encoded(**HEVC), size=(58, 62)),
    Form("wide pixels.mp4", wide_pixels("libx264")),
    Form("wide pixels hevc.mp4", wide_pixels("libx265")),
    Form("10 bits.mkv", encoded(pix_fmt="yuv420p10le", **HEVC)),
    Form("444.mp4", encoded(pix_fmt="yuv444p10le")),
    Form("grey.mp4", encoded(pix_fmt="gray", **FULL, **HEVC)),
    Form("rgb.mov", encoded(codec="png", pix_fmt="rgb24"), None),
    Form("palette.avi", encoded(codec="rawvideo", pix_fmt="pal8"), None),
    Form("full range.mp4", encoded(**FULL)),
    Form("new size.h264", joined({}, {}, 2)),
    Form("new size hevc.hevc", joined(HEVC, HEVC, 2)),
    Form("new format.ts", joined({}, {"pix_fmt": "yuv444p10le"})),
    Form("new range.h264", joined(FULL, {})),
    Form("cover art.mp4", encoded(before=cover_art)),
    Form("sound first.mkv", encoded(before=silence, **HEVC)),
    Form("animation.GIF", encoded(codec="gif", pix_fmt="pal8"), None),
    Form("web.webm", encoded(codec="libvpx-vp9"), None),
    Form("camera.mjpeg", encoded(codec="mjpeg", pix_fmt="yuvj420p", **FULL), None),
    Form("planes.y4m", encoded(codec="rawvideo"), None),
    Form("pngs", images("{}.png"), None),
    Form("jpegs [1] %d", images("Frame ({}).JPG", quality=95), None),
    Form("café !#&()+;@[]%: 03d.mp4", encoded()),
    Form("-i.mp4", encoded()),
    Form("concat:frame%03d.mp4", encoded()),
]
