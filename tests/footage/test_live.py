"""Live streams from servers on loopback that stall, close, restart and replay."""

import re
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pytest

from kinetrace.errors import VideoError
from kinetrace.video import read_frames, resize
from kinetrace.video.clock import WallClock
from kinetrace.video.footage import live, open_footage
from kinetrace.video.footage.url import Address
from kinetrace.video.packets import Coded, Gap
from support.clips import moving_pattern, write_clip
from support.stream_server import (
    Reply,
    RtspServer,
    StreamServer,
    download,
    key_offsets,
    multipart,
    packets,
    rtp,
    sprops,
    ts_from,
)

GOPS = {"g": "10", "bf": "0", "sc_threshold": "0"}
REFUSAL = Reply(status=403)
HEVC = {
    "codec": "libx265",
    "options": {"x265-params": "log-level=none:pools=none:keyint=10:bframes=0:info=0:open-gop=0"},
}
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


def encode(path, frames=None, options=GOPS, **settings):
    """The file's bytes and its frames."""
    write_clip(path, moving_pattern(80) if frames is None else frames, options=options, **settings)
    return path.read_bytes(), read_frames(path)


def until_refused(footage):
    """A live source has no end, so these servers finish by refusing the next connection."""
    with pytest.raises(VideoError, match="403"):
        yield from footage


def watch(server, repeats=1, **settings):
    """The items, pixels, footage and news of a server that also `repeats` its last reply."""
    news = []
    server.replies += server.replies[-1:] * repeats + (REFUSAL,)
    settings = {"timeout": 0.5, "give_up": 10, "keep": True} | settings
    with server, open_footage(server.url, notify=news.append, **settings) as footage:
        items = list(until_refused(footage))
        frames = [frame for frame in items if frame]
        pixels = np.array([frame.pixels() for frame in frames])
        again = list(footage.excerpt(0, np.inf))
    assert footage.live
    assert frames[0].time == 0
    assert all(a.time < b.time and a.wall <= b.wall for a, b in pairwise(frames))
    assert [(f.time, f.wall) for f in again] == [(f.time, f.wall) for f in frames]
    np.testing.assert_array_equal([frame.pixels() for frame in again], pixels)
    return items, pixels, footage, news


@pytest.mark.parametrize(
    ("name", "muxing"),
    [
        ("a.ts", None),
        ("a.flv", None),
        ("a.h264", None),
        ("a.mp4", FRAGMENTED),
        ("a.mp4", {"movflags": "frag_keyframe"}),
    ],
)
def test_a_stream_that_only_repeats_itself_is_shown_once_and_tried_again(tmp_path, name, muxing):
    data, expected = encode(tmp_path / name, options=GOPS | {"bf": "2"}, container_options=muxing)
    server = StreamServer(Reply(data))
    items, pixels, footage, news = watch(server, repeats=3)
    np.testing.assert_array_equal(pixels, expected)
    assert [line.partition("camera: ")[2] for line in news] == [
        "the stream ended; retrying in 0.02 s",
        *(f"the server only repeated earlier video; retrying in {s} s" for s in (0.04, 0.08, 0.16)),
    ]
    assert items[79].time == pytest.approx(79 / 25)
    assert abs((datetime.now().astimezone() - items[0].wall).total_seconds()) < 20
    assert (server.served, footage.dropped, footage.losses) == (5, 0, ())


def test_the_camera_comes_back_after_a_relays_offline_card(tmp_path):
    card, still = encode(tmp_path / "card.ts", np.repeat(moving_pattern(1), 20, axis=0))
    data, expected = encode(tmp_path / "a.ts")
    # A length stated later does not make a download of it.
    _, pixels, footage, _ = watch(StreamServer(Reply(card), *[download(card)] * 2, Reply(data)))
    np.testing.assert_array_equal(pixels, [*still, *expected])
    assert footage.reconnects == 1


def test_a_scan_of_an_offline_card_fails_when_it_gives_up(tmp_path, run):
    card, _ = encode(tmp_path / "card.ts", np.repeat(moving_pattern(1), 20, axis=0))
    with StreamServer(Reply(card)) as server:
        result = run("scan", server.url, "--give-up", 1, status=1)
    assert "only repeated earlier video" in result.stderr
    assert "gave up after 1 s" in result.stderr


def test_an_rtsp_recording_ends_at_its_stated_length_and_not_before(tmp_path):
    _, expected = encode(tmp_path / "a.h264")
    frames, length = packets(tmp_path / "a.h264"), "a=range:npt=0-3.2\r\n"
    with (
        RtspServer(rtp(frames[:30], description=length), rtp(frames, description=length)) as server,
        open_footage(server.url, give_up=10) as footage,
    ):
        np.testing.assert_array_equal([frame.pixels() for frame in footage if frame], expected)
    assert server.served == 2


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
def test_a_password_that_was_changed_is_tried_once(tmp_path, kind):
    data, expected = encode(tmp_path / "a.h264")
    reply = rtp(packets(tmp_path / "a.h264")) if kind is RtspServer else Reply(data)
    reply.then = "stall"
    with (
        kind(reply, login=("admin", "old"), digests=["MD5"]) as server,
        open_footage(server.url, timeout=0.3, give_up=10) as footage,
    ):
        server.login, items = ("admin", "new"), []
        with pytest.raises(VideoError, match=r"401.*lockout"):
            items.extend(footage)
    assert server.bad_logins == 1
    np.testing.assert_array_equal([frame.pixels() for frame in items[:70]], expected[:70])


@pytest.mark.parametrize("then", ["stall", "close", "chatter"])
@pytest.mark.parametrize("resume", [0, 3, 5])
def test_what_is_replayed_after_a_cut_is_not_repeated(tmp_path, then, resume):
    data, expected = encode(tmp_path / "a.ts")
    keys = key_offsets(tmp_path / "a.ts")
    cut = (keys[4] + keys[5]) // 2
    server = StreamServer(Reply(data[:cut], then), Reply(ts_from(data, keys[resume])))
    items, pixels, footage, news = watch(server)
    first = items.index(None)
    assert 40 <= first <= 50
    # The frame that was cut may show, in part.
    rest = 30 if resume == 5 else 80 - first
    assert len(pixels) - first in (rest, rest + 1)
    np.testing.assert_array_equal(pixels[: first - 1], expected[: first - 1])
    np.testing.assert_array_equal(pixels[-rest:], expected[-rest:])
    assert (footage.reconnects, footage.losses) == (1, ())
    assert "retrying" in news[0]
    assert "back" in news[1]
    if then != "close":
        assert 0.45 < items[first + 1].time - items[first - 1].time < 5


@pytest.mark.parametrize("decoded", [0, 25])
def test_after_reconnect_what_was_not_decoded_comes_again(tmp_path, decoded):
    data, _ = encode(tmp_path / "a.ts")
    sent = packets(tmp_path / "a.ts")
    with (
        StreamServer(Reply(data, "stall")) as server,
        closing(live.open_url(Address(server.url), 600)) as source,
    ):
        items = iter(source)
        first = list(islice((item for item in items if isinstance(item, Coded)), 50))
        source.reconnect(*(coded.arrival for coded in first[:decoded][-1:]))
        assert next(item for item in items if isinstance(item, Coded | Gap)) is Gap.SKIPPED
        new = (item for item in items if isinstance(item, Coded) and not item.replayed)
        assert [bytes(coded.packet) for coded in islice(new, 40)] == sent[decoded : decoded + 40]
        assert (server.served, source.reconnects) == (2, 1)


def test_a_restarted_camera_is_new_and_keeps_the_first_size(tmp_path):
    before, first = encode(tmp_path / "a.ts")
    after, second = encode(tmp_path / "b.ts", moving_pattern(40, 96, 160))
    server = StreamServer(Reply(before), Reply(status=503), Reply(b"rebooting"), Reply(after))
    items, pixels, footage, news = watch(server)
    np.testing.assert_array_equal(pixels, [*first, *(resize(one, (48, 64)) for one in second)])
    assert (items.index(None), footage.reconnects) == (80, 1)
    assert re.findall(r"retrying in ([\d.]+)", " ".join(news))[:3] == ["0.02", "0.04", "0.08"]


def test_a_loop_that_goes_on_with_later_timestamps_is_new(tmp_path):
    frames = np.tile(moving_pattern(10), (8, 1, 1))
    data, expected = encode(
        tmp_path / "a.ts", frames, GOPS | {"qp": "20", "crf": "-1", "preset": "ultrafast"}
    )
    assert packets(tmp_path / "a.ts")[20:30] == packets(tmp_path / "a.ts")[40:50]
    middle = key_offsets(tmp_path / "a.ts")[4]
    _, pixels, _, _ = watch(StreamServer(Reply(data[:middle]), Reply(ts_from(data, middle))))
    np.testing.assert_array_equal(pixels, expected)


def test_replays_are_found_after_the_history_has_wrapped(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "HISTORY", 45)
    data, expected = encode(tmp_path / "a.ts")
    keys = key_offsets(tmp_path / "a.ts")
    server = StreamServer(Reply(data[: keys[7]]), Reply(ts_from(data, keys[4])))
    np.testing.assert_array_equal(watch(server)[1], expected)


@pytest.mark.parametrize("then", ["stall", "chatter"])
def test_rtsp_with_a_login_a_stall_and_a_replay_timed_from_zero(tmp_path, then):
    _, expected = encode(tmp_path / "a.h264")
    frames = packets(tmp_path / "a.h264")
    replies = rtp(frames[:55], then=then), rtp(frames[40:], first_stamp=777_777)
    items, pixels, footage, _ = watch(RtspServer(*replies, login=("admin", "p@ss:w/rd")))
    np.testing.assert_array_equal(pixels, expected)
    assert [frame.time for frame in items[:50]] == pytest.approx(np.arange(50) / 25)
    assert footage.reconnects == 1


@pytest.mark.parametrize("sets", [(), ("sps", "pps"), ("vps", "sps", "pps")])
@pytest.mark.parametrize(("start", "first_key"), [(0, 0), (13, 20)])
def test_rtsp_hevc_whatever_its_description_lacks(tmp_path, sets, start, first_key):
    _, expected = encode(tmp_path / "a.hevc", **HEVC)
    frames = packets(tmp_path / "a.hevc")
    description = sprops(frames[0], *sets) if sets else ""
    reply = rtp(frames[start:], codec="H265", description=description)
    _, pixels, footage, _ = watch(RtspServer(reply), repeats=0)
    np.testing.assert_array_equal(pixels, expected[first_key:])
    assert footage.losses == ()


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
def test_a_change_of_codec_is_named_and_mended_by_a_new_connection(tmp_path, kind):
    _, first = encode(tmp_path / "a.h264", moving_pattern(40))
    _, second = encode(tmp_path / "b.hevc", moving_pattern(200)[:, ::-1], **HEVC)
    before, after = packets(tmp_path / "a.h264"), packets(tmp_path / "b.hevc")
    if kind is RtspServer:
        replies = rtp(before + after, then="stall", pause=0.01), rtp(after, codec="H265")
    else:
        replies = Reply(before + after, "stall", pause=0.01), Reply(after)
    items, pixels, footage, news = watch(kind(*replies), repeats=0)
    shown = items.index(None)
    assert 38 <= shown <= 40
    np.testing.assert_array_equal(pixels, [*first[:shown], *second])
    assert footage.reconnects == 1
    assert "cannot be decoded" in news[0]


def test_waiting_for_a_key_frame_is_not_silence(tmp_path):
    options = {"x265-params": HEVC["options"]["x265-params"] + ":keyint=150:scenecut=0"}
    _, expected = encode(tmp_path / "a.hevc", moving_pattern(170), options, codec="libx265")
    server = RtspServer(rtp(packets(tmp_path / "a.hevc")[1:], pause=0.01, codec="H265"))
    _, pixels, footage, news = watch(server, repeats=0)
    np.testing.assert_array_equal(pixels, expected[150:])
    assert "waiting for a key frame" in news[0]
    assert footage.reconnects == 0


def test_h264_that_cannot_be_opened_before_a_key_frame_says_so(tmp_path):
    encode(tmp_path / "a.h264")
    with (
        RtspServer(rtp(packets(tmp_path / "a.h264")[1:10] * 99, pause=0.02)) as server,
        pytest.raises(VideoError, match="no key frame came in 3 s"),
    ):
        open_footage(server.url, timeout=0.5)


def test_mjpeg_takes_arrival_times(tmp_path):
    jpeg = {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True}
    _, expected = encode(tmp_path / "a.mjpeg", moving_pattern(20), {}, **jpeg)
    jpegs = packets(tmp_path / "a.mjpeg")
    items, pixels, _, _ = watch(
        StreamServer(multipart(jpegs[:12], pause=0.12), multipart(jpegs[9:])), timeout=2
    )
    np.testing.assert_array_equal(pixels, expected)
    # At FFmpeg's made-up rate it would be 0.44.
    assert items[11].time > 0.8


def test_damage_is_a_break_and_not_the_end(tmp_path):
    data, expected = encode(tmp_path / "a.ts")
    keys = key_offsets(tmp_path / "a.ts")
    items, pixels, footage, _ = watch(
        StreamServer(Reply(data[: keys[3] + 376] + data[keys[4] + 1880 :]))
    )
    assert 29 <= items.index(None) <= 31
    np.testing.assert_array_equal(pixels[-30:], expected[-30:])
    assert len(footage.losses) == 1


@pytest.fixture
def now(monkeypatch):
    """Holds the time that the buffer sees, which passes only when a test says so."""
    now = [0.0]
    monkeypatch.setattr(live, "PacketBuffer", partial(live.PacketBuffer, lambda: now[0]))
    return now


def test_a_burst_loses_nothing_even_if_it_takes_long_to_read(tmp_path, now):
    """Reading 100 s of video takes 125 s, and so ends less than 30 s behind a player."""
    data, _ = encode(tmp_path / "a.ts", moving_pattern(2500, 16, 16))
    with StreamServer(Reply(data), REFUSAL) as server, open_footage(server.url) as footage:
        server.wait_until_served(2)
        for frame in filter(None, until_refused(footage)):
            now[0] = 1.25 * frame.time
    assert (now[0], footage.dropped) == (pytest.approx(1.25 * 2499 / 25), 0)


@pytest.mark.parametrize(("late", "room"), [(31, live.MAX_BYTES), (0, 30_000)])
def test_a_slow_reader_drops_up_to_a_key_frame(tmp_path, monkeypatch, now, late, room):
    monkeypatch.setattr(live, "MAX_BYTES", room)
    data, expected = encode(tmp_path / "a.ts", moving_pattern(200))
    news = []
    with (
        StreamServer(Reply(data), REFUSAL) as server,
        open_footage(server.url, notify=news.append) as footage,
    ):
        server.wait_until_served(2)
        now[0] += late
        frames = list(filter(None, until_refused(footage)))
    assert footage.dropped >= 100
    assert footage.dropped % 10 == 0
    np.testing.assert_array_equal([frame.pixels() for frame in frames], expected[footage.dropped :])
    assert any(f"dropped {footage.dropped} frames" in line for line in news)


def test_giving_up_comes_after_a_break(tmp_path):
    data, _ = encode(tmp_path / "a.ts")
    with (
        StreamServer(Reply(data, "stall")) as server,
        open_footage(server.url, timeout=0.3, give_up=1) as footage,
    ):
        items = []
        with pytest.raises(VideoError, match="gave up after 1 s"):
            items.extend(footage)
    assert items[-1] is None
    # The last frames stay in the demuxer, which cannot tell that they are whole.
    assert 77 <= len(list(filter(None, items))) <= 80


def test_a_server_that_goes_away_and_comes_back(tmp_path):
    data, expected = encode(tmp_path / "a.ts")
    middle = key_offsets(tmp_path / "a.ts")[5]
    with StreamServer(Reply(data[:middle], "stall"), Reply(data), REFUSAL) as server:
        refused = threading.Event()

        def restart(line):
            if "refused" in line and not refused.is_set():
                refused.set()
                server.start()

        with open_footage(server.url, notify=restart, give_up=10) as footage:
            server.stop()
            pixels = [frame.pixels() for frame in until_refused(footage) if frame]
    np.testing.assert_array_equal(pixels, expected)


@pytest.mark.parametrize("then", ["stall", "close"])
def test_stop_ends_a_wait(tmp_path, monkeypatch, then):
    monkeypatch.setattr(live, "FIRST_DELAY", 600)
    data, expected = encode(tmp_path / "a.ts")
    with (
        StreamServer(Reply(data, then)) as server,
        open_footage(server.url, timeout=600, keep=True) as footage,
    ):
        assert all(islice(footage, 70))
        threading.Timer(0.2, footage.stop).start()
        assert len(list(footage)) <= 11
        np.testing.assert_array_equal([f.pixels() for f in footage.excerpt(1, 2)], expected[25:50])


def test_a_signal_stops_it_and_the_process_exits_cleanly(tmp_path):
    data, _ = encode(tmp_path / "a.ts")
    program = """
import signal, sys
from kinetrace.video.footage import open_footage
with open_footage(sys.argv[1], timeout=600) as footage:
    signal.signal(signal.SIGALRM, lambda *_: footage.stop())
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    list(footage)
print("ended")
"""
    with StreamServer(Reply(data, "stall")) as server:
        for source in (server.url, "-"):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            with subprocess.Popen([sys.executable, "-c", program, source], **pipes) as child:
                assert child.wait(30) == 0
                assert (child.stdout.read(), child.stderr.read()) == (b"ended\n", b"")


@pytest.mark.parametrize("drift", [0.999, 1.001])
def test_wall_times_follow_neither_jitter_nor_the_cameras_drift(drift):
    taken = np.arange(0, 2 * 86400, 2.0)
    delays = np.random.default_rng(0).exponential(0.1, len(taken))
    clock = WallClock()
    walls = np.array([clock(t * drift, t + delay) for t, delay in zip(taken, delays, strict=True)])
    errors = walls - (time.time() - time.monotonic()) - taken
    assert np.abs(errors[10:]).max() < 0.3
