"""Growth from files, and how the calls behave: memory, the GIL and Ctrl-C."""

import _thread
import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kinetrace import motion, reference
from kinetrace.errors import VideoError
from kinetrace.video import Clip, read_frames, write_video

FRAMES, HEIGHT, WIDTH = 700, 64, 96


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    scene = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8)
    path = tmp_path_factory.mktemp("growth") / "pan.mp4"
    write_video(path, (np.roll(scene, t // 4, axis=1) for t in range(FRAMES)), fps=25)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("median_background", {"samples": 4, "seed": 3}),
        ("median_background", {"samples": 300}),
        ("median_background", {"samples": 10**30}),
        ("median_background", {"samples": None}),
        ("foreground", {}),
        ("growth_patterns", {"threads": 2}),
        ("growth_patterns", {"step": 2}),
    ],
)
def test_a_path_gives_the_same_as_its_frames(path, name, options):
    expected = getattr(reference, name)(read_frames(path), **options)
    assert expected.any()
    assert_array_equal(getattr(motion, name)(path, **options), expected, strict=True)


def test_a_clip_gives_the_same_as_its_frames(path):
    expected = motion.growth_patterns(read_frames(path, start=1, end=3))
    for module in (motion, reference):
        assert_array_equal(module.growth_patterns(Clip(path, 1, 3)), expected, strict=True)


def test_a_file_of_one_frame_is_named(path):
    with pytest.raises(VideoError, match=r"pan\.mp4.*1 frame"):
        motion.growth_patterns(Clip(path, 0, 0.01))


@pytest.mark.parametrize(
    ("name", "options", "share"),
    [
        ("median_background", {}, 0.15),
        ("median_background", {"samples": None}, 0.6),
        ("foreground", {}, 1.3),
        ("growth_patterns", {}, 1.3),
    ],
)
def test_peak_memory_as_a_share_of_the_grey_video(path, name, options, share):
    tracemalloc.start()
    try:
        getattr(motion, name)(path, **options)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < share * FRAMES * HEIGHT * WIDTH


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_long_call(threads, monkeypatch):
    """The call would take minutes, and the timer's thread can only run if the GIL is free."""
    monkeypatch.setattr("kinetrace.video.limits.MAX_VIDEO_BYTES", 10**12)
    frame = np.zeros((1000, 1000), np.uint8)
    video = np.broadcast_to(frame, (10**6, *frame.shape))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        motion.growth_patterns(video, background=frame, step=10**6, threads=threads)
