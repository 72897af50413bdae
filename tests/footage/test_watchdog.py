"""A live scan that gets packets and no frames says why."""

import base64
from itertools import islice

import numpy as np
import pytest

from kinetrace.errors import VideoError
from kinetrace.video import read_frames
from kinetrace.video.footage import open_footage
from support.clips import moving_pattern, write_clip
from support.stream_server import Reply, RtspServer, StreamServer, packets, rtp

GOPS = {"g": "10", "bf": "0", "sc_threshold": "0"}
X265 = {"x265-params": "log-level=none:pools=none:keyint=10:bframes=0:open-gop=0:info=0"}
UNDECODABLE, WAITING = "arriving, but it cannot be decoded", "waiting for a key frame"


def tagged(path):
    """An FLV file's opening, and each of its tags after the codec's header."""
    data, tags, at = path.read_bytes(), [], 13
    while at < len(data):
        end = at + 15 + int.from_bytes(data[at + 1 : at + 4])
        tags.append(data[at:end])
        at = end
    return data[:13] + b"".join(tags[:2]), tags[2:-1]


def read(server, count, **settings):
    """The pixels of the first frames, and the news until then."""
    news = []
    with server, open_footage(server.url, notify=news.append, give_up=10, **settings) as footage:
        return [frame.pixels() for frame in islice(filter(None, footage), count)], " | ".join(news)


@pytest.mark.parametrize("pause", [0, 0.02])
def test_a_change_of_codec_is_told_and_mended_by_reconnecting(tmp_path, pause):
    old = write_clip(tmp_path / "a.flv", moving_pattern(40), options=GOPS)
    new = write_clip(tmp_path / "b.ts", moving_pattern(300)[::-1], codec="libx265", options=X265)
    opening, tags = tagged(old)
    # The camera goes on in HEVC, without saying so.
    for number, packet in enumerate(packets(new), 40):
        head = b"\x09" + (5 + len(packet)).to_bytes(3) + (40 * number).to_bytes(3) + bytes(4)
        tags.append(head + b"\x27\x01\0\0\0" + packet + (16 + len(packet)).to_bytes(4))
    first = Reply([opening + b"".join(tags[:40]), *tags[40:]], "stall", pause)
    pixels, news = read(StreamServer(first, Reply(new.read_bytes())), 60, timeout=0.5)
    np.testing.assert_array_equal(pixels, [*read_frames(old), *read_frames(new)[:20]])
    assert news.count(UNDECODABLE) == 1
    assert ("closed the connection; retrying" in news) == bool(pause)


def test_waiting_for_a_key_frame_is_not_a_lack_of_video(tmp_path):
    path = write_clip(tmp_path / "a.flv", moving_pattern(120), options=GOPS | {"g": "100"})
    opening, tags = tagged(path)
    server = StreamServer(Reply([opening + b"".join(tags[1:40]), *tags[40:]], "stall", 0.02))
    pixels, news = read(server, 15, timeout=0.5)
    np.testing.assert_array_equal(pixels, read_frames(path)[100:115])
    assert (news.count(WAITING), "no video" in news, server.served) == (1, False, 1)


def test_giving_up_names_the_missing_key_frame(tmp_path):
    opening, tags = tagged(write_clip(tmp_path / "a.flv", moving_pattern(240), options={"bf": "0"}))
    tags = [tag for tag in tags if tag[11] != 0x17]
    with (
        StreamServer(Reply([opening + b"".join(tags[:40]), *tags[40:]], "stall", 0.02)) as server,
        open_footage(server.url, give_up=0.5) as footage,
        pytest.raises(VideoError, match=r"gave up after 0\.5 s without a key frame"),
    ):
        list(footage)


@pytest.mark.parametrize("described", [("sps", "pps"), ("vps", "sps", "pps"), ()])
def test_hevc_over_rtsp_whatever_its_description_lacks(tmp_path, described):
    path = write_clip(tmp_path / "a.hevc", moving_pattern(60), codec="libx265", options=X265)
    frames = packets(path)
    sets = dict(zip(("vps", "sps", "pps"), frames[0].split(b"\0\0\1")[1:], strict=False))
    values = (f"sprop-{k}={base64.b64encode(sets[k].rstrip(bytes(1))).decode()}" for k in described)
    fmtp = f"a=fmtp:96 {'; '.join(values)}\r\n" * bool(described)
    reply = rtp(frames[4:], then="stall", codec="H265", description=fmtp)
    pixels, news = read(RtspServer(reply), 40)
    np.testing.assert_array_equal(pixels, read_frames(path)[10:50])
    assert news == ""
