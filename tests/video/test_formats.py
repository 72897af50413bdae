"""Files as people have them give the frames that went in."""

import os
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from kinetrace.video import VIDEO_SUFFIXES, iter_frames, load_grey, probe, read_frames, resize
from support.clips import (
    assert_close,
    claim_frames,
    cover_art,
    moving_pattern,
    pack_b_frames,
    silence,
    write_clip,
)

SOURCE = moving_pattern()
TIMES = np.arange(len(SOURCE)) / 25


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "full_range"),
    [
        ("a.mp4", "libx264", "yuv420p", False),
        ("a.mp4", "libx264", "yuv420p", True),
        ("a.mov", "libx264", "yuv444p", False),
        ("a.mkv", "libx265", "yuv420p10le", False),
        ("a.avi", "libx264", "yuv420p", False),
        ("a.flv", "libx264", "yuv420p", False),
        ("a.ts", "libx264", "yuv420p", False),
        ("a.mpg", "mpeg2video", "yuv420p", False),
        ("a.wmv", "wmv2", "yuv420p", False),
        ("a.webm", "libvpx-vp9", "yuv420p", False),
        ("a.avi", "mjpeg", "yuvj422p", True),
        ("a.mjpeg", "mjpeg", "yuvj420p", True),
        ("a.hevc", "libx265", "yuv420p", False),
        ("a.h264", "libx264", "yuv420p", False),
        ("a.y4m", "rawvideo", "yuv420p", False),
        ("a.gif", "gif", "pal8", True),
    ],
)
def test_containers_and_codecs(tmp_path, name, codec, pix_fmt, full_range):
    path = write_clip(tmp_path / name, codec=codec, pix_fmt=pix_fmt, full_range=full_range)
    frames, times = load_grey(path)
    assert_close(frames, SOURCE)
    np.testing.assert_allclose(times, TIMES)
    assert_close(read_frames(path, color="rgb"), np.stack([SOURCE] * 3, axis=-1))
    np.testing.assert_array_equal(read_frames(path, threads=2), frames)
    assert path.suffix in VIDEO_SUFFIXES


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(
    "pix_fmt",
    ["yuv420p", "yuv410p", "yuva444p", "yuv422p10le", "yuv444p16le", "gray", "gray16le", "bgr0"],
)
def test_every_level_of_a_lossless_file_at_an_odd_size(tmp_path, pix_fmt, full_range):
    ramp = np.resize(np.arange(256, dtype=np.uint8), (2, 17, 31))
    path = write_clip(
        tmp_path / "a.mkv", ramp, codec="ffv1", pix_fmt=pix_fmt, full_range=full_range
    )
    frames = read_frames(path)
    assert np.abs(frames.astype(int) - ramp).max() <= 1
    assert (frames.min(), frames.max()) == (0, 255)


@pytest.mark.parametrize(
    "pix_fmt", ["yuyv422", "uyvy422", "nv12", "yuv420p10be", "gray16be", "rgb48le", "pal8"]
)
def test_uncompressed_layouts(tmp_path, pix_fmt):
    path = write_clip(tmp_path / "a.nut", codec="rawvideo", pix_fmt=pix_fmt)
    assert_close(read_frames(path), SOURCE, 0.6)


def test_bottom_up_rows(tmp_path):
    path = write_clip(tmp_path / "a.avi", codec="rawvideo", pix_fmt="bgr24")
    path.write_bytes(path.read_bytes().replace(*(struct.pack("<ii", 64, h) for h in (-48, 48))))
    np.testing.assert_array_equal(read_frames(path), SOURCE[:, ::-1])


def test_colours_and_their_grey(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (3, 9, 11, 3), np.uint8)
    path = write_clip(tmp_path / "a.mov", rgb, codec="png", pix_fmt="rgb24")
    np.testing.assert_array_equal(read_frames(path, color="rgb"), rgb)
    assert np.abs(read_frames(path) - rgb @ [0.299, 0.587, 0.114]).max() < 0.51


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_mirroring(tmp_path, turns, mirrored):
    path = write_clip(
        tmp_path / "a.mp4", configure=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored)
    )
    expected = np.rot90(SOURCE, turns, axes=(1, 2))[..., :: -1 if mirrored else 1]
    frames = read_frames(path)
    assert_close(frames, expected)
    assert_close(read_frames(path, color="rgb")[..., 1], expected)
    assert probe(path).size == expected.shape[1:]
    np.testing.assert_array_equal(read_frames(path, size=(20, 30))[3], resize(frames[3], (20, 30)))


@pytest.mark.parametrize(("aspect", "width"), [(Fraction(2), 128), (Fraction(12, 11), 64)])
def test_wide_pixels_are_made_square(tmp_path, aspect, width):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = aspect

    frames = read_frames(write_clip(tmp_path / "a.mp4", configure=configure))
    assert_close(frames, SOURCE.repeat(width // 64, axis=2), 3)


def test_size_and_format_changing_mid_stream(tmp_path):
    larger = SOURCE.repeat(2, axis=1).repeat(2, axis=2)
    parts = [
        write_clip(tmp_path / "a.h264"),
        write_clip(tmp_path / "b.h264", larger, pix_fmt="yuv444p10le"),
    ]
    path = tmp_path / "both.h264"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_close(read_frames(path), np.concatenate([SOURCE, SOURCE]))
    assert_close(read_frames(path, color="rgb")[..., 0], np.concatenate([SOURCE, SOURCE]))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", ["a.h264", "a.ts"])
def test_range_changing_mid_stream(tmp_path, name, threads):
    ranges = (True, False, True, False)
    parts = [write_clip(tmp_path / name, full_range=full).read_bytes() for full in ranges]
    path = tmp_path / name
    path.write_bytes(b"".join(parts))
    frames = read_frames(path, threads=threads)
    assert_close(frames, np.concatenate([SOURCE] * 4))
    np.testing.assert_array_equal(read_frames(path, start=0.6), frames[15:])


@pytest.mark.parametrize(
    ("name", "before"), [("a.mp4", cover_art), ("a.mp4", silence), ("a.mkv", silence)]
)
def test_other_streams_first(tmp_path, name, before):
    assert_close(read_frames(write_clip(tmp_path / name, before=before)), SOURCE)


def test_metadata_that_is_not_utf8(tmp_path):
    path = write_clip(tmp_path / "a.avi", configure=lambda s: s.metadata.update(title="Oester"))
    assert b"Oester" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Oester", b"\xd6ster\xff"))
    assert_close(read_frames(path), SOURCE)


@pytest.mark.parametrize("claimed", [0, 5, 20, 2_000_000_000])
def test_wrong_frame_count(tmp_path, claimed):
    path = write_clip(tmp_path / "a.avi", codec="mpeg4")
    claim_frames(path, claimed)
    assert_close(read_frames(path), SOURCE)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", {"live": "1"}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)
def test_files_from_a_live_recorder(tmp_path, name, options):
    path = write_clip(tmp_path / name, options={"g": "4"}, container_options=options)
    assert_close(read_frames(path), SOURCE)
    assert_close(read_frames(path, start=0.2), SOURCE[5:])


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv"])
def test_data_appended_to_a_whole_file(tmp_path, name):
    path = write_clip(tmp_path / name)
    path.write_bytes(path.read_bytes() + b"a phone's own trailer" * 3)
    assert_close(read_frames(path), SOURCE)


def test_packed_b_frames(tmp_path):
    source = moving_pattern(25)
    plain = write_clip(tmp_path / "a.avi", source, codec="mpeg4", options={"bf": "1", "g": "8"})
    packed = pack_b_frames(plain, tmp_path / "packed.avi")
    frames, times = load_grey(packed)
    np.testing.assert_array_equal(frames, read_frames(plain))
    np.testing.assert_allclose(times, np.arange(25) / 25)
    for first in range(25):
        np.testing.assert_array_equal(read_frames(packed, start=times[first]), frames[first:])


@pytest.mark.parametrize(
    "name",
    [
        "caf\u00e9 !#&()+;@[]%:?*.MP4",
        "-i.mp4",
        "frame%03d.mp4",
        "concat:a.mp4|b.mp4",
        "file:a.mp4",
        "no extension",
        "misnamed.avi",
        os.fsdecode(b"\xd6sterreich.mp4"),
    ],
)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    write_clip(tmp_path / "written.mp4").rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert_close(read_frames(name), SOURCE)


def test_public_files_give_a_frame_for_every_packet(data):
    paths = [path for name in ("hevc", "kth", "originals") for path in (data / name).rglob("*")]
    paths = [path for path in paths if path.suffix in VIDEO_SUFFIXES | {".bin"}]
    assert len(paths) >= 20
    for path in paths:
        with av.open(path, metadata_errors="ignore") as container:
            expected = sum(p.size > 0 and not p.is_discard for p in container.demux(video=0))
        assert sum(1 for _ in iter_frames(path)) == expected, path


def test_jhmdb_original_has_gaps_and_a_wrong_count(data):
    frames, times = load_grey(next((data / "originals").rglob("Torwart*")))
    assert frames.shape == (40, 240, 320)
    np.testing.assert_allclose(times[[0, 1, 2, 3, -1]] * 30, [0, 1, 2, 4, 47])
