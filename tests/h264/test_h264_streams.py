"""The H.264 parser's headers, references and output order, against FFmpeg's decoder."""

from contextlib import suppress
from random import Random

import numpy as np
import pytest

from kinetrace import InputError, _core
from support.h264_streams import (
    REACH,
    TOOL_SETS,
    I,
    P,
    RandomStream,
    decode,
    nal,
    parameter_sets,
    run_x264,
    slice_row,
    small_streams,
)
from support.hevc import busy, nal_units
from support.hevc_bits import u, ue

START = b"\0\0\1"
VIDEO = np.concatenate([busy(64, 96, 8), busy(64, 96, 8)[::-1]])
REFERS = "a frame that it refers to is lost or damaged"


def parse(packets, **settings):
    parser = _core.H264Parser(**settings)
    frames = [frame for tag, data in enumerate(packets) for frame in parser.push(data, 0, tag)]
    return frames + parser.flush(), parser.lost


def assert_like_ffmpeg(packets, lost=()):
    frames, causes = parse(packets)
    assert causes == list(lost)
    ours = [(f["tag"], f["type"], f["height"], f["width"], f["damage"]) for f in frames]
    assert ours == [(f.pts, " IPB"[f.pict_type], f.height, f.width, None) for f in decode(packets)]
    return frames


def only_sets(packet):
    return b"".join(START + unit for unit in nal_units(packet) if unit[0] & 31 in (7, 8))


@pytest.mark.parametrize(("pixels", "options"), TOOL_SETS)
def test_each_tool_of_x264(pixels, options):
    assert len(assert_like_ffmpeg(run_x264(VIDEO[:8], options, pixels))) == 8


@pytest.mark.parametrize("poc_type", range(3))
@pytest.mark.parametrize("field_share", [0, 0.5, 1])
def test_random_lists_and_markings_name_the_frames_that_ffmpeg_copies(poc_type, field_share):
    for seed in range(3):
        stream = RandomStream(seed, poc_type, field_share)
        frames, lost = parse(stream.packets)
        assert lost == []
        for shown, (ours, theirs) in enumerate(zip(frames, decode(stream.packets), strict=True)):
            assert (ours["tag"], ours["damage"]) == (theirs.pts, None)
            places = theirs.to_ndarray()[:2, ::16].astype(int)
            assert places[0, 0] == 2 * shown
            halves = places[:, :1] - places[:, 1:]  # for each field, half frames to the reference
            if ours["type"] != "I":
                expected = np.mean(2 * REACH / halves, axis=0)
                np.testing.assert_allclose(
                    ours["vectors"][..., 0].mean(0)[2::2], expected, atol=1e-3
                )


@pytest.mark.parametrize(
    "options", ["keyint=6", "keyint=6:open-gop=1:b-adapt=0", "keyint=4:intra-refresh=1:bframes=0"]
)
def test_a_stream_joined_at_any_frame_gives_the_frames_that_ffmpeg_gives(options):
    packets = run_x264(VIDEO, options)
    for start in range(1, 8):
        joined = [only_sets(packets[0]) + packets[start], *packets[start + 1 :]]
        late = not only_sets(packets[start])
        assert assert_like_ffmpeg(joined, ["frames come before the first key frame"] * late)


def test_size_and_format_may_change_in_mid_stream():
    first = run_x264(VIDEO[:5], "bframes=2")
    second = run_x264(VIDEO[:5, :40, :50], "cabac=0:interlaced=1", "yuv422p")
    assert len(assert_like_ffmpeg(first + second + first)) == 15


@pytest.mark.parametrize("options", ["keyint=8", "keyint=4:intra-refresh=1"])
def test_a_lost_frame_damages_those_that_follow_until_the_stream_recovers(options):
    packets = run_x264(VIDEO, f"bframes=0:ref=1:{options}")
    damage = [frame["damage"] for frame in parse(packets[:2] + packets[3:])[0]]
    assert damage[:4] == [None, None, REFERS, REFERS]
    assert damage[7:] == [None] * 8


@pytest.mark.parametrize("cabac", [0, 1])
def test_slices_must_end_with_their_data_and_cover_the_frame_in_any_order(cabac):
    packets = run_x264(VIDEO[:3], f"bframes=0:slices=2:cabac={cabac}")
    top, bottom = (START + unit for unit in nal_units(packets[1]))

    def damage(packet):
        return [frame["damage"] for frame in parse([packets[0], packet, packets[2]])[0]]

    assert damage(bottom + top) == [None] * 3
    assert damage(top) == [None, "a slice is missing", REFERS]
    for changed in (top[:-3] + bottom, top + b"\x55\x80" + bottom):
        assert [cause is None for cause in damage(changed)] == [True, False, False]


def test_single_fields_and_sp_slices_are_read_and_redundant_slices_are_not():
    def top_field(number, kind, copy=0):
        header = ue(0, kind, 0) + u(number, 5) + "10" + ue(0) * (kind == I) + ue(copy)
        header += {I: "00" + ue(0), P: "000" + ue(0)}.get(kind, "000" + ue(0) + "0" + ue(0))
        return nal(5 if kind == I else 1, slice_row(header + ue(1), I * (kind == I), [1], 0, False))

    fields = [top_field(0, I), top_field(1, 3), top_field(2, P) + top_field(2, P, copy=1)]
    frames, lost = parse([parameter_sets(poc_type=2, redundancy=True), *fields])
    assert [(f["type"], f["damage"]) for f in frames] == [("I", None), ("P", None), ("P", None)]
    assert lost == []
    assert (np.array([f["vectors"][:, 2:] for f in frames[1:]]) == (REACH, 0)).all()


def test_a_frame_that_is_not_reordered_comes_out_with_its_last_slice():
    parser = _core.H264Parser()
    packets = run_x264(VIDEO[:4], "bframes=0:slices=2")
    assert [len(parser.push(packet, 0, 0)) for packet in packets] == [1] * 4


def test_other_layers_and_unknown_units_are_passed_over():
    packets = run_x264(VIDEO[:4], "")
    others = b"".join(nal(kind, "10110101" * 9) for kind in (6, 12, 14, 15, 19, 20, 21, 24))
    frames, lost = parse([others + packet for packet in packets])
    assert ([frame["damage"] for frame in frames], lost) == ([None] * 4, [])


@pytest.mark.parametrize(
    ("sets", "kind", "name"),
    [
        ({}, 2, "data partitioning"),
        ({"groups": 2}, 5, "slice groups"),
        ({"columns": 1025}, 5, "16,384"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(sets, kind, name):
    with pytest.raises(InputError, match=name):
        parse([parameter_sets(**sets) + nal(kind, ue(0, 2, 0) + "1" * 40)])


def test_vectors_alone_are_the_same_vectors():
    packets = run_x264(VIDEO[:5, :58, :90], "partitions=all")
    for turn in (False, False, False), (True, True, False):
        whole, alone = (
            parse(packets, orientation=turn, vectors_only=only)[0] for only in (False, True)
        )
        assert "variables" not in alone[0]
        for name in "vectors", "valid":
            np.testing.assert_allclose(
                [f[name] for f in alone], [f[name] for f in whole], atol=1e-4
            )


def test_changed_bytes_give_damage_or_a_refusal_and_finite_vectors():
    random, damaged = Random(0), 0
    for stream in small_streams():
        for _ in range(60):
            changed = bytearray(stream)
            for _ in range(3):
                changed[random.randrange(len(stream))] ^= 1 << random.randrange(8)
            with suppress(InputError):
                frames, _ = parse([bytes(changed)])
                assert all(np.isfinite(frame["vectors"]).all() for frame in frames)
                damaged += any(frame["damage"] for frame in frames)
    assert damaged > 300
