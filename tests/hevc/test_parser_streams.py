"""The parser on whole streams: framing, order, joins, damage and refusals."""

import io
import random

import av
import numpy as np
import pytest

from kinetrace import InputError, _core
from support.hevc import busy, nal_units, parse, slices
from support.hevc_bits import nal, u, ue
from support.hevc_random import Tools, parameter_sets, random_stream
from support.hevc_x265 import run_x265

END_OF_SEQUENCE = bytes([36 << 1, 1])
CRA = 21


def joined(units):
    return b"".join(b"\0\0\1" + unit for unit in units)


def parse_damaged(stream):
    parser = _core.HevcParser()
    return parser.push(stream, 0, 0) + parser.flush(), parser.lost


def ffmpeg_types(stream):
    with av.open(io.BytesIO(stream), format="hevc") as container:
        container.streams.video[0].thread_count = 1
        return [" IPB"[frame.pict_type] for frame in container.decode(video=0)]


def assert_same(frame, expected):
    for key in ("poc", "type", "depth", "vectors", "variables"):
        np.testing.assert_array_equal(frame[key], expected[key], key)


@pytest.fixture(scope="module")
def open_gops(tmp_path_factory):
    options = "--keyint=8 --min-keyint=8 --scenecut=0 --open-gop --bframes=3 --b-adapt=0 --qp=30"
    return run_x265(busy(72, 96, 10).repeat(2, axis=0), options, tmp_path_factory.mktemp("x265"))


def test_public_raw_streams_have_ffmpegs_frames(data):
    paths = [p for p in (data / "hevc").iterdir() if p.suffix in (".265", ".h265", ".bin")]
    assert paths
    for path in paths:
        parser, count = _core.HevcParser(), 0
        with av.open(path, format="hevc") as container:
            packets = [bytes(packet) for packet in container.demux(video=0) if packet.size]
        for packet in [*packets, None]:
            frames = parser.push(packet, 0, 0) if packet else parser.flush()
            assert not any(frame["damage"] for frame in frames), path.name
            count += len(frames)
        assert (count, parser.lost) == (len(packets), []), path.name


@pytest.mark.parametrize("length_size", [2, 3, 4])
def test_units_with_lengths_come_out_in_order_with_their_tags(open_gops, length_size):
    parser, frames, units = _core.HevcParser(), [], nal_units(open_gops)
    for tag, unit in enumerate(units):
        frames += parser.push(len(unit).to_bytes(length_size) + unit, length_size, tag)
    assert len(frames) >= 18  # no more wait than the stream's reordering needs
    frames += parser.flush()
    assert [frame["poc"] for frame in frames] == list(range(20))
    for frame, expected in zip(frames, parse(open_gops), strict=True):
        assert_same(frame, expected)
        assert frame["bits"] == 8 * len(units[frame["tag"]])


@pytest.mark.parametrize("join", ["start", "end of sequence", "broken link", "restart", "discard"])
def test_joins_omit_the_frames_that_ffmpeg_omits(open_gops, join):
    units = nal_units(open_gops)
    at = next(i for i, unit in enumerate(units) if unit[0] >> 1 == CRA)
    discarding = units[3][:2] + bytes([units[3][2] | 64]) + units[3][3:]
    stream = joined(
        {
            "start": units[:3] + units[at:],
            "end of sequence": [*units[:at], END_OF_SEQUENCE, *units[at:]],
            "broken link": [*units[:at], bytes([16 << 1]) + units[at][1:], *units[at + 1 :]],
            "restart": units + units,
            "discard": [*units, discarding, *units[4:]],
        }[join]
    )
    assert [frame["type"] for frame in parse(stream)] == ffmpeg_types(stream)


def test_new_parameter_sets_hidden_frames_and_other_layers(open_gops):
    other = random_stream(Tools(hidden=(2,)))[0]
    upper_layer = joined(unit[:1] + b"\x09" + unit[2:] for unit in nal_units(open_gops))
    frames = parse(open_gops + other + upper_layer)
    assert [(f["width"], f["poc"]) for f in frames[19:]] == [
        (96, 19),
        *((160, t) for t in (0, 1, 3, 4)),
    ]


def test_a_lost_frame_marks_those_that_need_it_until_the_next_random_access_point(open_gops):
    units = nal_units(open_gops)
    units.remove(slices(open_gops)[1])  # frame 4
    frames, _ = parse_damaged(joined(units))
    assert [frame["poc"] for frame in frames if frame["damage"]] == [1, 2, 3, 5, 6, 7]
    assert "refers to" in frames[1]["damage"]
    for frame, expected in zip(frames[7:], parse(open_gops)[8:], strict=True):
        assert_same(frame, expected)


def test_any_lost_slice_is_noticed():
    units = nal_units(random_stream(Tools(wavefronts=True), 3, seed=1)[0])
    assert len(units) > 9
    for i in range(3, len(units)):
        frames, lost = parse_damaged(joined(units[:i] + units[i + 1 :]))
        assert lost or any(frame["damage"] for frame in frames)


def test_a_truncated_stream_gives_its_whole_frames(open_gops):
    expected = parse(open_gops)
    for count, unit in enumerate(slices(open_gops)):
        for kept in (3, len(unit) // 2, len(unit) - 1):
            frames, lost = parse_damaged(open_gops[: open_gops.index(unit) + kept])
            good = [frame for frame in frames if not frame["damage"]]
            assert len(good) == count
            assert lost or len(frames) == count + 1
            for frame in good:
                assert_same(frame, expected[frame["poc"]])


def test_a_length_beyond_the_packet_is_reported():
    parser = _core.HevcParser()
    assert parser.push(b"\xff\xff\xff\xff\x4e\1\5", 4, 0) == []
    assert parser.lost == ["a NAL unit is cut short"]


def test_only_zero_words_may_follow_a_slice(open_gops):
    assert len(parse(open_gops + b"\0\0\3\0\0\3")) == 20
    assert sum(bool(f["damage"]) for f in parse_damaged(open_gops + b"\x80")[0]) == 1


def test_overwritten_bytes_are_reported_and_leave_later_groups_alone(open_gops):
    expected, rng, unit = parse(open_gops), random.Random(0), slices(open_gops)[1]
    for _ in range(30):
        at = open_gops.index(unit) + rng.randrange(10, len(unit) // 2)
        frames, _ = parse_damaged(open_gops[:at] + rng.randbytes(8) + open_gops[at + 8 :])
        assert "slice's data" in frames[4]["damage"]
        for frame, intact in zip(frames[8:], expected[8:], strict=True):
            assert frame["damage"] is None
            assert_same(frame, intact)


def test_slices_without_parameter_sets_are_reported(open_gops):
    assert parse_damaged(joined(slices(open_gops))) == ([], ["a picture parameter set is missing"])


def test_screen_content_coding_is_refused_by_name():
    with pytest.raises(InputError, match="screen content coding"):
        parse(random_stream(Tools(screen_content=True), 1)[0])


def empty_frames(height, width, count):
    sps = u(1, 8) + u(1, 8) + u(0, 88) + ue(0, 1, width, height) + "0" + ue(0, 0, 4) + "1"
    sps += ue(0, 0, 0, 0, 3, 0, 3, 0, 0) + "0000" + ue(0) + "00"
    frame = nal(19, "10" + ue(0, 2) + "1" + ue(0), b"\xff\xff")
    return parameter_sets(Tools()) + nal(33, sps) + frame * count


def test_a_few_bytes_cannot_claim_huge_memory():
    with pytest.raises(InputError, match="16384 pixels a side"):
        parse(empty_frames(20000, 20000, 1))
    with pytest.raises(InputError, match="pixels in all"):
        parse(empty_frames(4352, 8192, 5000))
