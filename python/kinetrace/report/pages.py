"""Filling a page's template in, and the thumbnails inside it. Jinja2 is imported only here."""

import base64
import hashlib
import io
import os
from dataclasses import dataclass
from functools import partial

from kinetrace._version import __version__
from kinetrace.files import Kind, write_output
from kinetrace.results import Box
from kinetrace.text import clock, counted, duration, printable
from kinetrace.video import Clip, probe
from kinetrace.video.clip import Pixels, Size
from kinetrace.video.frames import spread_evenly, working_frames
from kinetrace.video.subject_note import subject_of

_LARGEST = (180, 240)
_BOX_COLOR = (255, 214, 0)
_QUALITY = 72
STRIP_FRAMES = 4


def write_page(path: str | os.PathLike[str], template: str, **values: object) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kinetrace.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_spelled_out,
    )
    environment.filters |= {
        "clock": clock,
        "counted": counted,
        "digest": _digest,
        "duration": duration,
        "percent": "{:.1%}".format,
    }
    pieces = environment.get_template(template).generate(version=__version__, **values)
    with write_output(path, Kind.REPORT) as file:
        file.writelines(piece.encode() for piece in pieces)


def _digest(text: str) -> str:
    """How a content security policy names one inline script or style."""
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _spelled_out(value: object) -> object:
    """What a macro returns is markup, whose own values have been through here."""
    return value if hasattr(value, "__html__") else printable(value)


@dataclass(frozen=True)
class Thumbnail:
    jpeg: bytes
    size: Size

    @classmethod
    def of(cls, pixels: Pixels, source: Size, box: Box | None) -> "Thumbnail":
        """Of a frame that was scaled from the size `source`, in whose pixels the box is."""
        from PIL import Image, ImageDraw

        image, file = Image.fromarray(pixels), io.BytesIO()
        if box:
            box = Box(*(value * max(image.size) / max(source) for value in box))
            # Outside the box, as a distant person is only a few pixels wide.
            for color, margin, width in (("black", 3, 3), (_BOX_COLOR, 2, 2)):
                left, top = round(box.x) - margin, round(box.y) - margin
                right, bottom = round(box.x + box.width), round(box.y + box.height)
                corners = left, top, right + margin - 1, bottom + margin - 1
                ImageDraw.Draw(image).rectangle(corners, outline=color, width=width)
        # At half the resolution, the colour of a thin line would be washed out.
        subsampling = "4:4:4" if box else "4:2:0"
        image.save(file, "JPEG", quality=_QUALITY, optimize=True, subsampling=subsampling)
        return cls(file.getvalue(), (pixels.shape[0], pixels.shape[1]))

    @property
    def url(self) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(self.jpeg).decode()}"


def thumbnail_size(size: Size) -> Size:
    height, width = size
    scale = min(1, _LARGEST[0] / height, _LARGEST[1] / width)
    return max(1, round(height * scale)), max(1, round(width * scale))


def strip(clip: Clip) -> list[Thumbnail]:
    """A few frames spread over a clip, whose length need not be known.

    A box is drawn on the frame of its time, which replaces the nearest, or without a time on all.
    """
    size, (box, when, _) = probe(clip).size, subject_of(clip)
    frames = partial(working_frames, shape=thumbnail_size, color="rgb")
    picks = dict(spread_evenly(frames(clip), STRIP_FRAMES, lambda timed: timed))  # each frame once
    boxed = set(picks)
    if when is not None:
        time, frame = min(frames(clip), key=lambda timed: abs(timed[0] - when))
        del picks[min(picks, key=lambda picked: abs(picked - time))]
        picks[time], boxed = frame, {time}
    return [Thumbnail.of(picks[t], size, box if t in boxed else None) for t in sorted(picks)]
