"""Compressed files of known motion, for the tests of what files store."""

import numpy as np

from support.clips import write_clip
from support.hevc import pan

PAN = (3, -2)
_X265 = "log-level=none:pools=none:frame-threads=1:scenecut=0:b-adapt=0:bframes=3:ref=3"
_X264 = "scenecut=0:b-adapt=0:bframes=3:ref=3"


def encoding(codec, extra=""):
    """Arguments of `write_clip` for B frames and, where the codec has them, several references."""
    options = {
        "libx265": {"crf": "20", "preset": "superfast", "x265-params": _X265 + extra},
        "libx264": {"crf": "20", "x264-params": _X264 + extra},
    }.get(codec, {"bf": "2"})
    return {"codec": codec, "options": options}


def write_pan(path, codec, extra="", frames=14, motion=PAN, size=(96, 128), **others):
    return write_clip(path, pan(*motion, frames, *size), **encoding(codec, extra), **others)


def assert_pan(field, motion=PAN, tolerance=0.3):
    """Every frame that has vectors shows the pan in most of its blocks."""
    assert not field.vectors[~field.valid].any()
    assert field.valid.any()
    for vectors, valid in zip(field.vectors, field.valid, strict=True):
        if valid.any():
            assert (np.abs(vectors[valid] - motion).max(axis=-1) <= tolerance).mean() > 0.7
