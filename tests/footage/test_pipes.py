"""Pipes, file objects and downloads: read whole, at the reader's pace."""

import io
import os
import threading
import time
from itertools import islice

import numpy as np
import pytest

from kinetrace.errors import DtypeError, VideoError
from kinetrace.video import load_grey
from kinetrace.video.footage import live, open_footage
from support.clips import Unseekable, moving_pattern, silence, write_clip
from support.stream_server import Reply, StreamServer, download

FAST_START = {"container_options": {"movflags": "faststart"}}
GOPS = {"g": "10", "sc_threshold": "0"}


def noisy(path, **settings):
    """A file too large for any of FFmpeg's buffers."""
    frames = np.random.default_rng(0).integers(0, 256, (60, 96, 128), np.uint8)
    return write_clip(path, frames, options=GOPS, **settings)


def assert_whole(source, path):
    pixels, times = load_grey(path)
    with open_footage(source, keep=True) as footage:
        frames = list(footage)
        assert [frame.time for frame in frames] == list(times)
        np.testing.assert_array_equal([frame.pixels() for frame in frames], pixels)
        again = [frame.pixels() for frame in footage.excerpt(times[13], times[31])]
        np.testing.assert_array_equal(again, pixels[13:31])
        assert (footage.live, frames[0].wall, footage.losses) == (False, None, ())
    return footage


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.ts", {"before": silence}),
        ("a.mkv", {"stamps": np.cumsum([1, 3, 40] * 20), "before": silence}),
        ("a.flv", {}),
        ("a.h264", {"fps": 10}),
        ("a.y4m", {"codec": "rawvideo"}),
        ("a.mjpeg", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("a.mp4", FAST_START),
    ],
)
def test_a_named_pipe_gives_what_the_file_gives(tmp_path, name, settings):
    path, pipe = write_clip(tmp_path / name, moving_pattern(60), **settings), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Timer(0.1, pipe.write_bytes, [path.read_bytes()]).start()
    assert_whole(pipe, path)


def test_an_mp4_with_its_index_last_needs_seeking(tmp_path):
    path = noisy(tmp_path / "a.mp4")
    with path.open("rb") as file:
        assert_whole(file, path)
        assert not file.closed
    with (
        open_footage(Unseekable(path.read_bytes())) as footage,
        pytest.raises(VideoError, match="index at the end"),
    ):
        list(footage)


@pytest.mark.parametrize(("data", "cause"), [(b"", "no data"), (b"text\n" * 999, "not a video")])
def test_a_pipe_without_video(data, cause):
    with open_footage(Unseekable(data)) as footage, pytest.raises(VideoError, match=cause):
        list(footage)
    with pytest.raises(DtypeError, match="binary"):
        open_footage(io.StringIO())


@pytest.mark.parametrize(("name", "settings"), [("a.mp4", FAST_START), ("a.mkv", {}), ("a.ts", {})])
def test_being_cut_short_is_a_loss(tmp_path, name, settings):
    data = noisy(tmp_path / name, **settings).read_bytes()
    half = data[: len(data) // 2 + 50]
    replies = [Reply(half, then, length=len(data)) for then in ("close", "stall")]
    with StreamServer(*replies) as server:
        for source in (Unseekable(half), server.url, server.url):
            with open_footage(source, timeout=0.5) as footage:
                assert 20 <= len(list(filter(None, footage))) <= 31
                assert len(footage.losses) == 1
                assert "truncated" in footage.losses[0]


def test_a_silent_pipe_is_a_break_and_can_be_stopped_and_closed(tmp_path):
    data = write_clip(tmp_path / "a.ts", moving_pattern(100), options=GOPS).read_bytes()
    reading, writing = os.pipe()
    with (
        os.fdopen(reading, "rb") as file,
        os.fdopen(writing, "wb", 0) as feed,
        open_footage(file, timeout=0.2) as footage,
    ):
        feed.write(data[: len(data) // 2])
        assert 40 < len(list(iter(iter(footage).__next__, None))) <= 50
        feed.write(data[len(data) // 2 :])
        assert all(islice(footage, 40))
        threading.Timer(0.2, footage.stop).start()
        assert len(list(footage)) <= 20


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("settings", [{}, FAST_START])
def test_an_mp4_on_a_web_server(tmp_path, ranges, settings):
    path = noisy(tmp_path / "a.mp4", **settings)
    with StreamServer(download(path.read_bytes(), ranges=ranges)) as server:
        assert assert_whole(server.url, path).duration == pytest.approx(2.4)


def test_a_slow_reader_of_a_download_misses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "MAX_BYTES", 1000)
    with (
        StreamServer(download(noisy(tmp_path / "a.ts").read_bytes())) as server,
        open_footage(server.url, timeout=0.5, give_up=0.6) as footage,
    ):
        items = list(islice(footage, 5))
        time.sleep(1)
        items += footage
    assert all(items)
    assert (len(items), footage.dropped, footage.losses) == (60, 0, ())
