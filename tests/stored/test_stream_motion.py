from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest

from kinetrace import (
    Clip,
    DamagedVideoWarning,
    InputError,
    VideoError,
    estimate_motion,
    iter_stream_motion,
    read_frames,
    stream_motion,
)
from kinetrace.video import limits, load_grey
from support.clips import Unseekable, packet_spans, write_clip
from support.hevc import pan
from support.stored import PAN, assert_pan, encoding, write_pan
from support.stream_server import Reply, RtspServer, StreamServer, packets, rtp

pytestmark = pytest.mark.filterwarnings("error::kinetrace.DamagedVideoWarning")

BOTH = ["libx264", "libx265"]


def assert_frames_match(field, video):
    frames, times = load_grey(video)
    np.testing.assert_array_equal(field.times, times)
    assert field.frame_size == frames.shape[1:]
    blocks = (len(frames), *(-(-side // 8) for side in field.frame_size))
    assert (field.valid.shape, field.vectors.shape) == (blocks, (*blocks, 2))
    assert (field.valid.dtype, field.vectors.dtype) == (np.bool_, np.float32)
    assert field.losses == ()


@pytest.mark.parametrize(
    ("codec", "suffix"),
    [
        *(("libx265", suffix) for suffix in ("mp4", "mov", "mkv", "ts", "hevc")),
        *(("libx264", suffix) for suffix in ("mp4", "mkv", "ts", "avi", "h264")),
        ("mpeg4", "avi"),
        ("mpeg4", "mp4"),
        ("mpeg2video", "ts"),
        ("mpeg2video", "mpg"),
        ("mpeg1video", "mpg"),
    ],
)
def test_a_pan_comes_back_from_each_codec_and_container(tmp_path, codec, suffix):
    path = write_pan(tmp_path / f"pan.{suffix}", codec)
    field = stream_motion(path)
    assert_frames_match(field, path)
    assert_pan(field)
    with av.open(path) as container:
        types = np.array(["?IPB"[frame.pict_type] for frame in container.decode(video=0)])
    assert "B" in types
    expected = types == "P" if codec == "mpeg4" else types != "I"
    # FFmpeg may export nothing for the last frame of an MPEG stream.
    last = None if codec in BOTH else -1
    np.testing.assert_array_equal(field.valid.any(axis=(1, 2))[:last], expected[:last])


@pytest.mark.parametrize("codec", BOTH)
@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (180, False), (270, True), (0, True)]
)
def test_blocks_and_vectors_turn_with_the_picture(tmp_path, codec, degrees, mirrored):
    frames = pan(*PAN, 6, 100, 132)
    frames[:, :, 64:], frames[:, 64:] = frames[0, :, 64:], frames[0, 64:]
    path = write_clip(
        tmp_path / "turned.mp4",
        frames,
        configure=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
        **encoding(codec),
    )
    field = stream_motion(path)
    assert_frames_match(field, path)
    searched = np.median(estimate_motion(path).vectors[1:], axis=0)
    gaps = np.abs(np.median(field.vectors[1:], axis=0) - searched).max(axis=-1)
    moving = np.abs(searched).max(axis=-1) > 2
    assert moving.mean() > 0.15
    assert np.median(gaps[moving]) < 0.3
    assert (gaps[~moving] < 0.5).mean() > 0.8


@pytest.mark.parametrize("codec", BOTH)
def test_wide_pixels_stretch_the_field(tmp_path, codec):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = write_pan(tmp_path / "wide.mp4", codec, frames=6, configure=widen)
    field = stream_motion(path)
    assert field.frame_size == (96, 256)
    assert_frames_match(field, path)
    assert_pan(field, (6, -2), 0.6)


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "h264"), ("libx265", "hevc")])
def test_a_change_of_size_keeps_the_first(tmp_path, codec, suffix):
    small = write_pan(tmp_path / f"small.{suffix}", codec, frames=5)
    large = write_pan(
        tmp_path / f"large.{suffix}", codec, frames=5, motion=(6, -4), size=(192, 256)
    )
    path = tmp_path / f"joined.{suffix}"
    path.write_bytes(small.read_bytes() + large.read_bytes())
    field = stream_motion(path)
    assert_frames_match(field, path)
    assert_pan(field)


@pytest.mark.parametrize("codec", BOTH)
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_range_in_an_open_gop_is_part_of_the_whole(tmp_path, codec, suffix):
    path = write_pan(tmp_path / f"a.{suffix}", codec, ":keyint=8:min-keyint=8:open-gop=1", 30)
    whole = stream_motion(path)
    assert_frames_match(whole, path)
    for start, end in [(0.25, 0.5), (0.6, None), (0.68, 0.9)]:
        part = stream_motion(Clip(path, start, end))
        assert_frames_match(part, Clip(path, start, end))
        kept = np.isin(whole.times, part.times)
        np.testing.assert_array_equal(part.valid, whole.valid[kept])
        np.testing.assert_array_equal(part.vectors, whole.vectors[kept])
    with pytest.raises(VideoError, match="no frames in this time range"):
        stream_motion(Clip(path, 5))


@pytest.mark.parametrize("codec", BOTH)
def test_frames_that_an_edit_list_hides_are_left_out_but_still_referred_to(tmp_path, codec):
    path = write_pan(tmp_path / "trimmed.mp4", codec, stamps=range(-3, 11))
    field = stream_motion(path)
    assert len(field.times) == 11
    assert_frames_match(field, path)
    assert field.valid.any(axis=(1, 2)).all()
    assert_pan(field)


@pytest.mark.parametrize("codec", BOTH)
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_cut_file_gives_its_first_frames_and_says_so(tmp_path, codec, suffix):
    options = {"movflags": "faststart"} if suffix == "mp4" else None
    path = write_pan(
        tmp_path / f"a.{suffix}", codec, ":keyint=8:open-gop=0", 24, container_options=options
    )
    whole = stream_motion(path)
    position, size = packet_spans(path)[16]
    path.write_bytes(path.read_bytes()[: position + size // 2 | 1])
    with pytest.warns(DamagedVideoWarning, match="truncated") as caught:
        field = stream_motion(path)
    assert caught[0].filename == __file__
    assert field.losses
    np.testing.assert_array_equal(field.times, whole.times[:16])
    np.testing.assert_array_equal(field.vectors, whole.vectors[:16])


@pytest.mark.parametrize("codec", BOTH)
def test_reading_goes_on_after_damage(tmp_path, codec):
    path = write_pan(tmp_path / "a.mp4", codec, ":keyint=8:open-gop=0", 24)
    whole, data = stream_motion(path), bytearray(path.read_bytes())
    position, size = packet_spans(path)[8]
    data[position + size // 2 : position + size] = b"\xff" * (size - size // 2)
    path.write_bytes(data)
    with pytest.warns(DamagedVideoWarning, match="0.32"):
        field = stream_motion(path)
    assert 0.32 not in field.times
    np.testing.assert_array_equal(field.times[-8:], whole.times[-8:])
    np.testing.assert_array_equal(field.vectors[:8], whole.vectors[:8])
    np.testing.assert_array_equal(field.vectors[-8:], whole.vectors[-8:])


def assert_same(frames, field):
    np.testing.assert_array_equal([frame.vectors for frame in frames], field.vectors, strict=True)
    np.testing.assert_array_equal([frame.valid for frame in frames], field.valid, strict=True)
    np.testing.assert_allclose([frame.time for frame in frames], field.times)


@pytest.mark.parametrize("codec", [*BOTH, "mpeg2video"])
def test_the_iterator_reads_a_file_and_a_pipe(tmp_path, codec):
    path = write_pan(tmp_path / "a.mkv", codec)
    for source in (path, Unseekable(path.read_bytes())):
        frames = iter_stream_motion(source)
        assert_same(list(frames), stream_motion(path))
        assert (frames.frame_size, frames.losses) == ((96, 128), ())


def test_the_iterator_follows_a_camera_over_a_lost_connection_and_a_new_size(tmp_path):
    first = write_pan(tmp_path / "a.h264", "libx264", ":bframes=0", 30)
    second = write_pan(tmp_path / "b.h264", "libx264", ":bframes=0", 30, (-4, 2), (192, 256))
    news = []
    with (
        RtspServer(rtp(packets(first)), rtp(packets(second), then="chatter")) as camera,
        iter_stream_motion(camera.url, give_up=60, notify=news.append) as stream,
    ):
        frames = list(islice(stream, 45))
    assert next(stream, None) is None
    assert_same(frames[:25], stream_motion(Clip(first, end=1)))
    assert (np.diff([frame.time for frame in frames]) > 0).all()
    assert frames[-1].vectors.shape == (12, 16, 2)
    np.testing.assert_allclose(np.median(frames[-1].vectors, axis=(0, 1)), (-2, 1), atol=0.2)
    assert "video is back" in news


def test_the_iterator_gives_up_on_a_silent_camera(tmp_path):
    path = write_pan(tmp_path / "a.ts", "libx264", frames=40)
    with StreamServer(Reply(path.read_bytes()), Reply(then="stall")) as camera:
        frames = iter_stream_motion(camera.url, give_up=0.5)
        with pytest.raises(VideoError, match="gave up"):
            list(frames)


def test_what_holds_no_vectors_is_refused_by_name(tmp_path):
    path = write_clip(tmp_path / "a.webm", codec="libvpx-vp9")
    with pytest.raises(VideoError, match=r"vp9.*estimate_motion"):
        stream_motion(path)
    with pytest.raises(VideoError, match=r"vp9.*estimate_motion"):
        list(iter_stream_motion(Unseekable(path.read_bytes())))
    with pytest.raises(InputError, match="path of a compressed video"):
        iter_stream_motion(read_frames(path))
    with pytest.raises(InputError, match="path of a compressed video"):
        stream_motion(read_frames(path))
    with pytest.raises(VideoError, match="no such file"):
        stream_motion(tmp_path / "missing.mp4")


def test_a_result_over_the_memory_limit_is_refused(tmp_path, monkeypatch):
    path = write_pan(tmp_path / "a.mp4", "libx264")
    monkeypatch.setattr(limits, "MAX_VIDEO_BYTES", 10 * 12 * 16 * 9)
    with pytest.raises(VideoError, match=r"too long.*10 frames"):
        stream_motion(path)
    assert len(stream_motion(Clip(path, end=0.4)).times) == 10
