"""A live scan that gets packets and no frames says why."""

from itertools import islice

import numpy as np
import pytest

from kinetrace.errors import VideoError
from kinetrace.video import read_frames
from kinetrace.video.footage import open_footage
from support.clips import moving_pattern, write_clip
from support.stream_server import Reply, StreamServer, packets

GOPS = {"g": "10", "bf": "0", "sc_threshold": "0"}
X265 = {"x265-params": "log-level=none:pools=none:keyint=10:bframes=0:open-gop=0:info=0"}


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


def test_a_burst_that_cannot_be_decoded_is_told_though_it_ends_in_silence(tmp_path):
    old = write_clip(tmp_path / "a.flv", moving_pattern(40), options=GOPS)
    new = write_clip(tmp_path / "b.ts", moving_pattern(300)[::-1], codec="libx265", options=X265)
    opening, tags = tagged(old)
    # The camera goes on in HEVC, without saying so.
    for number, packet in enumerate(packets(new), 40):
        head = b"\x09" + (5 + len(packet)).to_bytes(3) + (40 * number).to_bytes(3) + bytes(4)
        tags.append(head + b"\x27\x01\0\0\0" + packet + (16 + len(packet)).to_bytes(4))
    first = Reply(opening + b"".join(tags), "stall")
    pixels, news = read(StreamServer(first, Reply(new.read_bytes())), 60, timeout=0.5)
    np.testing.assert_array_equal(pixels, [*read_frames(old), *read_frames(new)[:20]])
    assert news.count("arriving, but it cannot be decoded") == 1


def test_giving_up_names_the_missing_key_frame(tmp_path):
    opening, tags = tagged(write_clip(tmp_path / "a.flv", moving_pattern(240), options={"bf": "0"}))
    tags = [tag for tag in tags if tag[11] != 0x17]
    with (
        StreamServer(Reply([opening + b"".join(tags[:40]), *tags[40:]], "stall", 0.02)) as server,
        open_footage(server.url, give_up=0.5) as footage,
        pytest.raises(VideoError, match=r"gave up after 0\.5 s without a key frame"),
    ):
        list(footage)
