"""Files and arrays as footage: the plain readers' frames, excerpts, and damage."""

import os
from itertools import islice, pairwise

import numpy as np
import pytest

from kinetrace.errors import DtypeError, InputError, VideoError
from kinetrace.video import Clip, iter_timed_frames, load_grey, read_frames, resize
from kinetrace.video.footage import open_footage, spool
from kinetrace.video.pixels import Converter
from support.clips import moving_pattern, packet_spans, silence, write_clip

SHORT_GOPS = {"g": "10", "bf": "2", "sc_threshold": "0"}
FORMATS = {
    "a.mp4": {"options": SHORT_GOPS, "before": silence},
    "a.mkv": {"options": SHORT_GOPS, "stamps": np.cumsum([1, 1, 30, 2] * 20), "before": silence},
    "a.ts": {"options": SHORT_GOPS},
    "a.flv": {"options": SHORT_GOPS},
    "a.h264": {"options": SHORT_GOPS},
    "open.mp4": {"options": {"x264-params": "open-gop=1:keyint=12:bframes=3:b-adapt=0"}},
    "refresh.mp4": {"options": {"x264-params": "intra-refresh=1:keyint=12:bframes=0"}},
    "range.mkv": {"codec": "ffv1", "full_range": True},
    "hevc.mp4": {"codec": "libx265", "options": {"g": "12"}},
    "a.avi": {"codec": "mpeg4", "options": {"g": "10", "bf": "2"}},
    "raw.avi": {"codec": "rawvideo", "pix_fmt": "bgr24"},
    "palette.avi": {"codec": "rawvideo", "pix_fmt": "pal8"},
    "a.mpg": {"codec": "mpeg2video", "options": {"g": "10", "bf": "2"}},
    "a.webm": {"codec": "libvpx-vp9", "options": {"g": "10"}},
    "a.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True},
    "a.y4m": {"codec": "rawvideo"},
    "a.gif": {"codec": "gif", "pix_fmt": "pal8"},
}


def write(folder, name, count=80):
    return write_clip(folder / name, moving_pattern(count), **FORMATS[name])


def assert_same(frames, pixels, times):
    frames = list(frames)
    assert [frame.time for frame in frames] == list(times)
    np.testing.assert_array_equal([frame.pixels() for frame in frames], pixels)


@pytest.mark.parametrize("name", FORMATS)
def test_frames_and_excerpts_equal_a_plain_read(tmp_path, name):
    path = write(tmp_path, name)
    pixels, times = load_grey(path)
    with open_footage(path, keep=True) as footage:
        early = list(islice(footage, 45))
        assert_same(footage.excerpt(times[22], 1e9), pixels[22:45], times[22:45])
        assert_same(early + list(footage), pixels, times)
        for first in range(0, 72, 7):
            wanted = np.s_[first : first + 8]
            again = footage.excerpt(times[first], times[first + 8])
            assert_same(again, pixels[wanted], times[wanted])
        assert (footage.losses, footage.live, early[0].wall) == ((), False, None)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264", "a.avi", "open.mp4"])
def test_a_clip_keeps_the_times_of_its_file(tmp_path, name):
    clip = Clip(write(tmp_path, name), 1.3, 2.5)
    with open_footage(clip, keep=True) as footage:
        assert_same(footage, *load_grey(clip))
        assert_same(footage.excerpt(0, 9), *load_grey(clip))
        assert footage.losses == ()
    with open_footage(Clip(clip.path, 50)) as footage, pytest.raises(VideoError, match="range"):
        list(footage)


@pytest.mark.parametrize("color", ["gray", "rgb"])
def test_pixels_are_new_arrays_equal_to_a_resized_read(tmp_path, color):
    path = write_clip(tmp_path / "a.mp4", moving_pattern(5, 90, 122))
    plain = read_frames(path, color=color)
    for source in (path, plain):
        with open_footage(source) as footage:
            frames = list(footage)
        assert frames[0].size == (90, 122)
        for size in (None, (31, 43), (1, 2), (100, 130)):
            got = [frame.pixels(size, color) for frame in frames]
            np.testing.assert_array_equal(got, [resize(one, size or (90, 122)) for one in plain])
            assert not np.shares_memory(got[0], plain)


def test_a_frame_that_is_not_asked_for_is_not_converted(tmp_path, monkeypatch):
    monkeypatch.setattr(Converter, "__call__", None)
    with open_footage(write(tmp_path, "a.mp4")) as footage:
        assert len(list(footage)) == 80
        assert footage.duration == pytest.approx(3.2)


def test_an_array_is_timed_by_fps():
    video = moving_pattern(20)
    with open_footage(video, fps=10, keep=True) as footage:
        assert_same(islice(footage, 9), video[:9], np.arange(9) / 10)
        assert_same(footage.excerpt(0.3, 5), video[3:9], np.arange(3, 9) / 10)
        footage.stop()
        assert (list(footage), footage.duration) == ([], 2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv", "hevc.mp4"])
@pytest.mark.parametrize("lost", [15, 300])
def test_damage_is_skipped_and_reported(tmp_path, name, lost):
    settings = FORMATS[name] | {"stamps": None, "before": None}
    if name == "a.mkv":
        settings["container_options"] = {"cluster_time_limit": "300"}
    path = write_clip(tmp_path / name, moving_pattern(lost + 120), **settings)
    whole = dict(iter_timed_frames(path))
    spans, data = packet_spans(path), bytearray(path.read_bytes())
    start, stop = spans[43][0] + 20, spans[43 + lost][0] + 20
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)
    news = []
    with open_footage(path, keep=True, notify=news.append) as footage:
        items = list(footage)
        frames = [frame for frame in items if frame]
        assert items.count(None) == 1
        assert len(footage.losses) == len(news) == 1
        assert "damaged from 1." in footage.losses[0]
        assert len(frames) > 80
        assert frames[-1].time == max(whole)
        # Frames beside the hole may have been built on it without the decoder noticing.
        wrong = sum(not np.array_equal(frame.pixels(), whole[frame.time]) for frame in frames)
        assert wrong <= 3
        times = [frame.time for frame in frames]
        assert_same(footage.excerpt(0, 99), [frame.pixels() for frame in frames], times)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv", "a.avi", "a.y4m", "a.mjpeg"])
def test_a_cut_file_is_read_to_its_end_and_reported(tmp_path, name):
    fast = {"container_options": {"movflags": "faststart"}} if name == "a.mp4" else {}
    path = write_clip(tmp_path / name, moving_pattern(80), **FORMATS[name], **fast)
    position, size = packet_spans(path)[50]
    os.truncate(path, position + size // 2 + 1)
    with open_footage(path) as footage:
        assert 44 <= len([frame for frame in footage if frame]) <= 51
        assert len(footage.losses) == 1
        assert "truncated" in footage.losses[0]


def test_joined_transport_streams_break_but_lose_nothing(tmp_path):
    path = write(tmp_path, "a.ts", 33)
    path.write_bytes(path.read_bytes() * 2)
    with open_footage(path) as footage:
        items = list(footage)
        assert (items.index(None), footage.losses) == (33, ())
        assert_same(filter(None, items), *load_grey(path))


def test_random_damage_never_breaks_the_order_of_times(tmp_path):
    random = np.random.default_rng(0)
    for name in ("a.mp4", "a.mkv", "a.ts", "a.flv", "a.avi", "a.h264"):
        path = write(tmp_path, name)
        whole = np.fromfile(path, np.uint8)
        for _ in range(6):
            data = whole.copy()
            data[random.integers(len(data) // 4, len(data) * 3 // 4, 30)] = random.integers(256)
            data.tofile(path)
            with open_footage(path, keep=True) as footage:
                times = [frame.time for frame in footage if frame]
                assert all(a < b for a, b in pairwise(times))
                assert [frame.time for frame in footage.excerpt(0, np.inf)] == times


def test_forgetting_bounds_the_spool_and_an_excerpt_decodes_little(tmp_path, monkeypatch, decoded):
    monkeypatch.setattr(spool, "_SMALLEST_PIECE", 2000)
    path = write(tmp_path, "a.ts", 1000)
    pixels, times = load_grey(path)
    with open_footage(path, keep=True) as footage:
        for frame in footage:
            footage.forget(frame.time - 1)
        kept = footage._spool._log
        decoded.clear()
        assert kept.end - kept.start < kept.end / 10
        assert_same(footage.excerpt(times[-25], 99), pixels[-25:], times[-25:])
    assert 25 <= len(decoded) < 50


def test_refusals(tmp_path):
    (tmp_path / "text.mp4").write_text("no video here\n" * 100)
    for name, cause in (("text.mp4", "not a video"), ("none.mp4", "no such file"), ("", "direct")):
        with pytest.raises(VideoError, match=cause):
            open_footage(tmp_path / name)
    path = write(tmp_path, "a.mp4")
    with pytest.raises(DtypeError):
        open_footage(3)
    with pytest.raises(InputError, match="timeout"):
        open_footage(path, timeout=0)
    with open_footage(path) as footage, pytest.raises(InputError, match="keep=True"):
        footage.excerpt(0, 1)
    spans, data = packet_spans(path), bytearray(path.read_bytes())
    for position, size in spans:
        data[position : position + size] = bytes(size)
    path.write_bytes(data)
    with pytest.raises(VideoError, match="cannot be decoded"):
        open_footage(path)


def test_a_file_named_like_a_url_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rtsp:/127.0.0.1").mkdir(parents=True)
    write_clip(tmp_path / "rtsp:/127.0.0.1/a.mp4")
    with open_footage("rtsp://127.0.0.1/a.mp4") as footage:
        assert len(list(footage)) == 12
