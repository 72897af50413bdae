"""The H.264 parser, through the public functions, against FFmpeg and against known motion."""

from itertools import islice

import av
import numpy as np
import pytest

from kinetrace import iter_stream_motion, stream_features, stream_motion
from kinetrace.video import load_grey
from support.clips import write_clip
from support.h264_streams import RandomStream
from support.hevc import busy, pan
from support.stored import assert_pan, encoding, write_pan

pytestmark = pytest.mark.filterwarnings("error::kinetrace.DamagedVideoWarning")


def decoded(path):
    with av.open(path) as container:
        context = container.streams.video[0].codec_context
        context.thread_count = 1
        context.options = {
            "flags2": "+export_mvs",
            "skip_loop_filter": "all",
            "flags": "+unaligned",
        }
        yield from container.decode(video=0)


def exported(frame):
    """(2, rows, columns, 2): FFmpeg's vectors for each list, in pixels, and NaN where none."""
    field = np.full((2, frame.height // 8 + 4, frame.width // 8 + 4, 2), np.nan)
    if table := frame.side_data.get("MOTION_VECTORS"):
        parts = table.to_ndarray()
        x, y, width, height = (parts[name].astype(int) for name in ("dst_x", "dst_y", "w", "h"))
        for row in (y - height // 4, y + height // 4):
            for column in (x - width // 4, x + width // 4):
                places = (parts["source"] > 0).astype(int), row // 8, column // 8
                field[places] = np.c_[parts["motion_x"], parts["motion_y"]] / 4
    return field[:, : -(-frame.height // 8), : -(-frame.width // 8)]


def test_every_public_file_has_ffmpegs_frames_and_vectors(data):
    paths = sorted((data / "h264").iterdir())
    assert len(paths) > 10
    for path in paths:
        frames, agreeing = iter_stream_motion(path), []
        for number, (ours, theirs) in enumerate(zip(frames, decoded(path), strict=True)):
            # FFmpeg's vectors lie where they did before a frame was cropped at its top or left.
            plain = frames.frame_size == (theirs.height, theirs.width) and "CVFC" not in path.name
            if number < 12 and theirs.pict_type == 2 and plain and not theirs.interlaced_frame:
                stored = exported(theirs)[0]
                np.testing.assert_array_equal(ours.valid, ~np.isnan(stored[..., 0]), path.name)
                # FFmpeg does not say how far off the reference is, and of a block that is split
                # further it gives only the first part.
                spans = np.arange(1, 33).reshape(-1, 1, 1)
                gaps = np.abs(ours.vectors[ours.valid] * spans + stored[ours.valid]).max(axis=-1)
                agreeing += list(gaps.min(axis=0) < 1e-3)
        assert frames.losses == (), path.name
        assert np.mean(agreeing or 1) > 0.7, path.name


@pytest.mark.parametrize(
    "extra", [":direct=spatial", ":direct=temporal", ":cabac=0", ":slices=3", ":8x8dct=0:qp=8"]
)
def test_with_one_reference_the_vectors_are_exactly_ffmpegs(tmp_path, extra):
    settings = encoding("libx264", f":ref=1:bframes=2:b-pyramid=none:weightp=0{extra}")
    path = write_clip(tmp_path / "a.mp4", busy(frames=7), **settings)
    field = stream_motion(path)
    for number, frame in islice(enumerate(decoded(path)), 1, None):
        behind = number % 3 or 3
        lists = -exported(frame) / np.reshape([behind, behind - 3 or np.nan], (2, 1, 1, 1))
        np.testing.assert_array_equal(field.valid[number], ~np.isnan(lists[..., 0]).all(axis=0))
        ours, lists = field.vectors[number][field.valid[number]], lists[:, field.valid[number]]
        right = np.isclose(ours, np.nanmean(lists, axis=0), atol=1e-4).all(axis=-1)
        # FFmpeg exports zero for a list that only the other parts of a macroblock use.
        alone = np.isclose(ours, lists, atol=1e-4).all(axis=-1) & (lists[::-1] == 0).all(axis=-1)
        assert (right | alone.any(axis=0)).all()


@pytest.mark.parametrize(
    ("extra", "pixels"),
    [
        *((f":bframes={count}", "yuv420p") for count in (0, 2, 7)),
        (":b-pyramid=none", "yuv420p"),
        (":b-pyramid=strict:direct=temporal", "yuv420p"),
        (":ref=16:weightp=2:partitions=all", "yuv420p"),
        (":cabac=0:partitions=all", "yuv420p"),
        (":slice-max-mbs=5", "yuv420p"),
        (":bframes=0:intra-refresh=1:keyint=8", "yuv420p"),
        *(
            (f":cabac={cabac}", pixels)
            for pixels in ("yuv420p10le", "yuv422p", "yuv444p", "gray")
            for cabac in (0, 1)
        ),
    ],
)
def test_a_known_pan(tmp_path, extra, pixels):
    path = write_pan(tmp_path / "a.mp4", "libx264", extra, motion=(2, -1), pix_fmt=pixels)
    field = stream_motion(path)
    assert len(field.times) == 14
    assert field.valid[1:].any(axis=(1, 2)).all()
    assert_pan(field, (2, -1))


def test_a_whole_frame_that_refers_to_a_farther_one(tmp_path):
    """Every other frame is something else, so no neighbour could tell the distance."""
    frames = pan(2, 1, 12, 96, 128)
    frames[1::2] = frames[1::2, ::-1, ::-1]
    field = stream_motion(
        write_clip(tmp_path / "a.mp4", frames, **encoding("libx264", ":bframes=0"))
    )
    medians = np.median(field.vectors[2:], axis=(1, 2))
    np.testing.assert_allclose(medians, [(2, 1), (-2, -1)] * 5, atol=0.13)


@pytest.mark.parametrize(
    "extra",
    [":bframes=0:ref=1", "", ":direct=temporal", ":cabac=0:slices=2"],
)
def test_an_interlaced_pan(tmp_path, extra):
    moments = pan(2, -2, 20, 128, 160)
    frames = moments[::2].copy()
    # The bottom field is first: PyAV cannot mark a frame otherwise, and x264 follows the frame.
    frames[:, ::2] = moments[1::2, ::2]
    settings = encoding("libx264", f":bff=1{extra}")
    field = stream_motion(write_clip(tmp_path / "a.mp4", frames, **settings))
    assert len(field.times) == 10
    assert_pan(field, (4, -4), 0.6)


@pytest.mark.parametrize("share", [0.5, 1])
def test_a_pair_of_fields_is_one_frame_with_the_decoders_time(share):
    data = b"".join(RandomStream(0, 0, share, frames=20).packets)
    frames, times = load_grey(data)
    field = stream_motion(data)
    np.testing.assert_array_equal(field.times, times)
    assert field.frame_size == frames.shape[1:]


@pytest.mark.parametrize("extra", ["", ":open-gop=1", ":intra-refresh=1:bframes=0"])
def test_a_recording_that_begins_between_key_frames_loses_nothing(tmp_path, extra):
    whole, path = (
        write_pan(tmp_path / "a.mp4", "libx264", f":keyint=8{extra}", 30),
        tmp_path / "b.mkv",
    )
    with av.open(whole) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in islice(old.demux(video=0), 3, 30):
            packet.stream = stream
            new.mux(packet)
    field = stream_motion(path)
    np.testing.assert_array_equal(field.times, load_grey(path)[1])
    assert_pan(field)


def test_the_variables_count_macroblocks_and_their_bits(tmp_path):
    frames = np.concatenate([pan(3, 0, 3, 128, 192), pan(3, 0, 3, 128, 192)[[2] * 8]])
    settings = encoding("libx264", ":bframes=0:qp=30:ipratio=1")
    del settings["options"]["crf"]
    path = write_clip(tmp_path / "a.mp4", frames, **settings)
    coded = stream_features(path)
    column = dict(zip(coded.names, coded.variables.T, strict=True))
    assert (coded.qp == 30).all()
    assert (column["intra_share_mean"][0], column["cu_count_mean"][-1]) == (1, 16)
    assert column["skip_share_mean"][-1] == pytest.approx(coded.skip[-1].mean(), abs=0.05)
    assert coded.skip[-1].mean() > 0.9
    assert column["mvx_pos_9_16"][1] > 0.8
    with av.open(path) as container:
        sizes = [packet.size for packet in container.demux(video=0) if packet.size]
    np.testing.assert_array_equal(coded.bits[1:], 8 * (np.array(sizes[1:]) - 4))
    counted = 6 * sum(column[f"{kind}_bits_mean"] for kind in ("mvd", "other", "split"))
    np.testing.assert_allclose(counted, coded.bits, atol=120)
    np.testing.assert_array_equal(coded.motion.vectors, stream_motion(path).vectors)
