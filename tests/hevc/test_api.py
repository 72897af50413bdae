"""encode_features as it is called: inputs, errors, output files, threads, signals and forks."""

import io
import multiprocessing
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinetrace.errors import DtypeError, InputError, OutputError, VideoError
from kinetrace.hevc import PRESETS, VARIABLE_NAMES, encode_features
from kinetrace.video import Clip, probe, read_frames, write_video
from support.hevc import busy, pan


def assert_same(a, b):
    for name in ("variables", "frame_types", "qp", "bits", "depth", "intra", "skip"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))
    np.testing.assert_array_equal(a.motion.vectors, b.motion.vectors)


@pytest.fixture
def path(tmp_path):
    write_video(tmp_path / "clip.mp4", busy(), fps=10)
    return tmp_path / "clip.mp4"


@settings(max_examples=40)
@given(
    height=st.integers(1, 140),
    width=st.integers(1, 140),
    qp=st.integers(0, 51),
    search_range=st.sampled_from([0, 1, 32, 1024]),
    preset=st.sampled_from(PRESETS[:7]),
    levels=st.sampled_from([1, 2, 256]),
)
def test_any_size_and_setting_gives_finite_values(height, width, levels, **chosen):
    noise = np.random.default_rng(0).integers(0, levels, (3, height, width))
    features = encode_features((noise * (255 // max(levels - 1, 1))).astype(np.uint8), **chosen)
    blocks = (3, -(-height // 8), -(-width // 8))
    assert features.names == VARIABLE_NAMES
    assert features.variables.shape == (3, 67)
    assert np.isfinite(features.variables).all()
    assert (features.variables >= 0).all()
    assert features.motion.vectors.shape == (*blocks, 2)
    assert features.motion.vectors.dtype == np.float32
    assert features.motion.frame_size == (height, width)
    assert features.depth.shape == features.skip.shape == features.motion.valid.shape == blocks
    assert (features.qp == chosen["qp"]).all()


def test_a_path_and_its_frames_give_the_same(path, tmp_path):
    from_file = encode_features(path, bitstream=tmp_path / "out.hevc")
    assert_same(from_file, encode_features(read_frames(path)))
    assert_same(from_file, encode_features(path, threads=2))
    np.testing.assert_allclose(from_file.times, np.arange(5) / 10)
    np.testing.assert_allclose(encode_features(Clip(path, 0.15)).times, [0.2, 0.3, 0.4])
    assert probe(tmp_path / "out.hevc").fps == 10


def test_strides_colour_and_rate_change_nothing():
    video = busy()
    expected = encode_features(video.copy())
    assert_same(encode_features(np.asfortranarray(video)), expected)
    assert_same(encode_features(video[:, ::-1].copy()[:, ::-1]), expected)
    assert_same(encode_features(np.stack([video] * 3, axis=-1)), expected)
    for fps in (1e-9, 50, 1e9):
        features = encode_features(video, fps=fps, bitstream=io.BytesIO())
        assert_same(features, expected)
        np.testing.assert_allclose(features.motion.times, np.arange(5) / fps)


def test_a_file_is_not_held_in_memory(tmp_path):
    video = pan(0, 0, frames=100, height=256, width=256)
    write_video(tmp_path / "long.mp4", video, fps=25)
    tracemalloc.start()
    encode_features(tmp_path / "long.mp4", preset="ultrafast")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < video.nbytes / 2


def test_x265_prints_nothing(capfd):
    encode_features(busy(33, 90), preset="medium")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("qp", value) for value in (-1, 52, 22.5, "22", None, True)),
        *(("search_range", value) for value in (-1, 1025, 1.5)),
        *(("preset", value) for value in ("quick", "3", None)),
        ("threads", 0),
        ("fps", 0),
        ("bitstream", 3),
        ("bitstream", io.StringIO()),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        encode_features(busy(), **{name: value})


def test_bad_videos_are_refused(path):
    with pytest.raises(DtypeError, match="uint8"):
        encode_features(busy() / 255)
    with pytest.raises(InputError, match="only 1 frame"):
        encode_features(busy()[:1])
    with pytest.raises(VideoError, match=r"clip\.mp4.*only 1 frame"):
        encode_features(Clip(path, 0, 0.05))
    with pytest.raises(InputError, match="8000x7000"):
        encode_features(np.broadcast_to(np.zeros(8000, np.uint8), (2, 7000, 8000)))


def test_a_failure_leaves_the_bitstream_untouched(tmp_path):
    target, file = tmp_path / "out.hevc", io.BytesIO()
    encode_features(np.zeros((2, 80, 80), np.uint8), bitstream=target)
    earlier = target.read_bytes()
    for bitstream in (target, file):
        with pytest.raises(InputError):
            encode_features(busy()[:1], bitstream=bitstream)
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_bytes() == earlier
    assert file.getvalue() == b""


def test_a_bitstream_that_cannot_be_written_is_refused(path):
    before = path.read_bytes()
    with pytest.raises(OutputError, match="is an input"):
        encode_features(path, bitstream=str(path))
    with pytest.raises(OutputError, match="folder"):
        encode_features(path, bitstream=path.parent)
    with path.open("rb") as read_only, pytest.raises(OutputError, match="cannot be written"):
        encode_features(path, bitstream=read_only)
    assert path.read_bytes() == before


def test_an_interrupt_stops_the_encoder(tmp_path):
    endless = np.broadcast_to(busy()[0], (10**6, 136, 200))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            encode_features(endless, bitstream=tmp_path / "out.hevc")
    finally:
        signal.signal(signal.SIGALRM, before)
    assert not list(tmp_path.iterdir())


def variables_at(qp):
    return encode_features(busy(72, 100, frames=3), qp=qp).variables


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_processes_forked_among_them_agree():
    qps = [qp for qp in range(10, 22) for _ in range(3)]
    with ThreadPoolExecutor(6) as threads:
        threaded = threads.map(variables_at, qps)
        with multiprocessing.get_context("fork").Pool(2) as processes:
            forked = processes.map_async(variables_at, qps[::3]).get(timeout=120)
    expected = np.array([variables_at(qp) for qp in qps[::3]])
    np.testing.assert_array_equal(list(threaded), expected.repeat(3, axis=0))
    np.testing.assert_array_equal(forked, expected)
