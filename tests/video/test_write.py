import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinetrace.errors import InputError
from kinetrace.video import probe, read_frames, write_timed_video, write_video
from support.clips import assert_close, moving_pattern

FRAMES = moving_pattern(30)


def stored_times(path):
    with av.open(f"file:{path}") as container:
        return [frame.time for frame in container.decode(video=0)]


@settings(max_examples=15)
@given(st.floats(-50, 2e9), st.lists(st.floats(0.001, 30), min_size=1, max_size=29))
def test_uneven_times_are_kept_from_zero(tmp_path, first, gaps):
    times, path = np.cumsum([0, *gaps]), tmp_path / "a.mp4"
    write_timed_video(path, zip(first + times, FRAMES, strict=False))
    np.testing.assert_allclose(stored_times(path), times, atol=2e-5)
    assert_close(read_frames(path), FRAMES[: len(times)], 4)
    ending = min(gaps[-1], np.mean(gaps))
    assert probe(path).duration == pytest.approx(times[-1] + ending, abs=2e-3)


@pytest.mark.parametrize("fps", [10, 30000 / 1001, 60])
def test_even_times_give_their_rate(tmp_path, fps):
    write_timed_video(tmp_path / "a.mp4", ((7 + i / fps, f) for i, f in enumerate(FRAMES)))
    info = probe(tmp_path / "a.mp4")
    assert (info.fps, info.duration) == pytest.approx((fps, len(FRAMES) / fps), abs=2e-3)


def test_one_frame_equal_times_and_an_odd_size(tmp_path):
    path, rgb = tmp_path / "a.mp4", np.full((5, 7, 3), (200, 90, 30), np.uint8)
    write_timed_video(path, [(3.0, rgb)])
    assert probe(path).duration == pytest.approx(0.04)
    assert_close(read_frames(path, color="rgb"), rgb[None])
    write_timed_video(path, [(3.0, rgb), (3.0, rgb), (4.0, rgb)])
    assert stored_times(path) == pytest.approx([0, 0, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("times", "message"),
    [([], "no frames"), ([1, 0], "must rise"), ([0, 1e6], "at most"), ([0, np.nan], "seconds")],
)
def test_bad_times_leave_the_old_file(tmp_path, times, message):
    path = tmp_path / "a.mp4"
    write_video(path, FRAMES, fps=25)
    old = path.read_bytes()
    with pytest.raises(InputError, match=message):
        write_timed_video(path, zip(times, FRAMES, strict=False))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


def test_the_same_frames_give_the_same_bytes(tmp_path):
    frames = moving_pattern(30, 120, 160) // 2 + np.random.default_rng(0).integers(
        20, size=(120, 160), dtype=np.uint8
    )
    written = set()
    for _ in range(4):
        write_video(tmp_path / "a.mp4", frames, fps=25)
        written.add((tmp_path / "a.mp4").read_bytes())
    assert len(written) == 1
