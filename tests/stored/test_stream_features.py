import av
import numpy as np
import pytest

from kinetrace import (
    VARIABLE_NAMES,
    DamagedVideoWarning,
    InputError,
    VideoError,
    encode_features,
    iter_stream_features,
    stream_features,
)
from kinetrace.video import Clip, load_grey
from support.hevc import pan
from support.stored import assert_pan, write_pan

pytestmark = pytest.mark.filterwarnings("error::kinetrace.DamagedVideoWarning")


def test_every_public_file_has_the_decoders_frames(data):
    paths = [path for path in sorted((data / "hevc").iterdir()) if path.suffix != ".txt"]
    assert len(paths) > 10
    for path in paths:
        # Long files are raw streams, in which a packet is a frame. Decoding them all would be slow.
        with av.open(path) as container:
            packets = sum(packet.size > 0 for packet in container.demux(video=0))
        decoded, times = load_grey(Clip(path, end=1 if packets > 100 else None))
        frames = iter_stream_features(path)
        parsed = [(frame.time, frame.valid.shape) for frame in frames]
        height, width = decoded.shape[1:]
        assert frames.frame_size == (height, width), path.name
        blocks = -(-height // 8), -(-width // 8)
        assert parsed[: len(times)] == [(time, blocks) for time in times], path.name
        assert len(parsed) == (packets if packets > 100 else len(times)), path.name


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_pan_with_b_frames_and_several_references(tmp_path, codec):
    coded = stream_features(write_pan(tmp_path / "a.mp4", codec, frames=13))
    assert "".join(coded.frame_types) == "I" + "BBBP" * 3
    assert coded.motion.valid[1:].any(axis=(1, 2)).all()
    assert_pan(coded.motion)
    assert coded.names == VARIABLE_NAMES
    unknown = np.isnan(coded.variables)
    assert (unknown == np.isin(np.arange(67), range(23, 31))).all()


def test_the_result_is_laid_out_as_the_encoders(tmp_path):
    encoded = encode_features(pan(2, 1), fps=30, bitstream=tmp_path / "a.hevc")
    parsed = stream_features(tmp_path / "a.hevc")
    for name in ("times", "frame_types", "qp", "depth", "intra", "skip"):
        np.testing.assert_array_equal(getattr(parsed, name), getattr(encoded, name), strict=True)
    np.testing.assert_array_equal(parsed.motion.vectors, encoded.motion.vectors, strict=True)
    assert parsed.motion.frame_size == encoded.motion.frame_size


def test_the_iterator_gives_the_same_frames(tmp_path, monkeypatch):
    monkeypatch.setattr("kinetrace.video.vectors._RESERVED_FRAMES", 3)
    path = write_pan(tmp_path / "a.mkv", "libx265", frames=20, motion=(1, 0), size=(64, 64))
    whole, frames = stream_features(path), list(iter_stream_features(path))
    for name in ("qp", "bits", "variables", "depth", "intra", "skip"):
        np.testing.assert_array_equal([getattr(f, name) for f in frames], getattr(whole, name))
    np.testing.assert_array_equal([f.vectors for f in frames], whole.motion.vectors)
    assert [(f.time, f.frame_type) for f in frames] == list(
        zip(whole.times, whole.frame_types, strict=True)
    )


@pytest.mark.parametrize(("codec", "name"), [("libx264", "a.h264"), ("libx265", "a.hevc")])
def test_a_cut_raw_stream_is_not_passed_off_as_whole(tmp_path, codec, name):
    path = write_pan(tmp_path / name, codec, ":keyint=8:open-gop=0", frames=9)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.warns(DamagedVideoWarning, match="0.32 s is left out"):
        coded = stream_features(path)
    assert len(coded.times) == 8
    frames = iter_stream_features(path)
    with pytest.warns(DamagedVideoWarning):
        assert len(list(frames)) == 8
    assert frames.losses == coded.losses == coded.motion.losses != ()


@pytest.mark.parametrize("function", [stream_features, iter_stream_features])
def test_other_input_is_refused_by_name(tmp_path, function):
    with pytest.raises(VideoError, match=r"mpeg4.*stream_motion.*encode_features"):
        function(write_pan(tmp_path / "a.mp4", "mpeg4", frames=2))
    with pytest.raises(InputError, match="path of a compressed video"):
        function(pan(1, 1))
