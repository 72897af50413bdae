"""Copies of clips as HEVC, for the methods that read what is stored in a file."""

from pathlib import Path

import av

from kinetrace.files import atomic_write

from .. import ROOT

_FOLDER = ROOT / "build/converted/hevc"
# This preset has B frames. One thread, so that the bytes are the same on any machine.
_OPTIONS = {
    "preset": "superfast",
    "crf": "23",
    "x265-params": "pools=none:frame-threads=1:log-level=none",
}


def as_hevc(path: Path) -> Path:
    """The clip's copy, made on first use. It keeps its name, its folder's name and its times."""
    copy = _FOLDER / path.parent.name / path.name
    if copy.exists():
        return copy
    with av.open(path) as source, atomic_write(copy) as file, av.open(file, "w", "mp4") as target:
        original = source.streams.video[0]
        stream = target.add_stream("libx265", original.guessed_rate, _OPTIONS)
        stream.width, stream.height = original.width, original.height
        stream.codec_context.time_base = original.time_base
        for frame in source.decode(original):
            frame.pict_type = av.video.frame.PictureType.NONE
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    return copy
