"""Frame times, and ranges that equal a full read."""

import av
import numpy as np
import pytest

from kinetrace.errors import InputError, VideoError
from kinetrace.video import Clip, VideoInfo, iter_timed_frames, load_grey, probe, read_frames
from support.clips import assert_close, moving_pattern, packet_spans, write_clip

SOURCE = moving_pattern(40)
OPEN_GOP = {"x264-params": "keyint=8:open-gop=1:b-adapt=0:bframes=2:scenecut=0"}
FILES = [
    ("a.mp4", "libx264", {"g": "8"}),
    ("a.mp4", "libx264", OPEN_GOP),
    ("a.mp4", "libx265", {"g": "8"}),
    ("a.mkv", "libx264", OPEN_GOP),
    ("a.webm", "libvpx-vp9", {"g": "8"}),
    ("a.flv", "libx264", {"g": "8"}),
    ("a.avi", "libx264", {"g": "8"}),
    ("a.avi", "mpeg4", {"g": "9", "bf": "2"}),
    ("a.ts", "libx264", OPEN_GOP),
    ("a.mpg", "mpeg2video", {"g": "9", "bf": "2"}),
    ("a.y4m", "rawvideo", {}),
    ("a.hevc", "libx265", {"g": "8"}),
]


def assert_ranges_match(path):
    frames, times = load_grey(path)
    for i in range(0, len(times), 3):
        for start, end in ((times[i], times[i] + 0.2), (max(times[i] - 0.01, 0), None)):
            wanted = (start <= times) & (times < (end or np.inf))
            part, part_times = load_grey(Clip(path, start, end))
            np.testing.assert_array_equal(part_times, times[wanted])
            np.testing.assert_array_equal(part, frames[wanted])


@pytest.mark.parametrize(("name", "codec", "options"), FILES)
def test_a_range_equals_that_part_of_a_full_read(tmp_path, name, codec, options):
    path = write_clip(tmp_path / name, SOURCE, codec=codec, options=options)
    frames, times = load_grey(path)
    assert_close(frames, SOURCE)
    np.testing.assert_array_equal(times, np.arange(40) / 25)
    assert_ranges_match(path)


@pytest.mark.parametrize(("name", "codec", "options"), FILES[:-1])
def test_a_range_is_not_decoded_from_the_start(tmp_path, decoded, name, codec, options):
    path = write_clip(tmp_path / name, SOURCE, codec=codec, options=options)
    assert len(read_frames(path, start=1.2, end=1.28)) == 2
    # The file's first frame is decoded too, as it sets the clock.
    assert 3 <= len(decoded) <= 1 + 17


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("late", [0, 250, 2_000_000])
def test_late_and_uneven_timestamps(tmp_path, name, late):
    stamps = np.cumsum(np.random.default_rng(0).integers(1, 5, 40))
    path = write_clip(tmp_path / name, SOURCE, stamps=late + stamps, options={"g": "8"})
    frames, times = load_grey(path)
    assert_close(frames, SOURCE)
    np.testing.assert_allclose(times, (stamps - stamps[0]) / 25)
    assert_ranges_match(path)


def test_timestamps_from_the_wall_clock(tmp_path):
    path = write_clip(tmp_path / "a.mkv", SOURCE, stamps=25 * 1_700_000_000 + np.arange(40))
    np.testing.assert_array_equal(load_grey(path)[1], np.arange(40) / 25)
    assert_ranges_match(path)


def test_an_edit_list_hides_frames(tmp_path):
    path = write_clip(tmp_path / "a.mp4", SOURCE, stamps=np.arange(40) - 5, options={"g": "8"})
    frames, times = load_grey(path)
    assert_close(frames, SOURCE[5:])
    np.testing.assert_array_equal(times, np.arange(35) / 25)
    assert_ranges_match(path)


def test_joined_transport_streams_run_on(tmp_path):
    path = write_clip(tmp_path / "a.ts", SOURCE, options={"g": "8"})
    path.write_bytes(path.read_bytes() * 2)
    frames, times = load_grey(path)
    assert_close(frames, np.concatenate([SOURCE, SOURCE]))
    np.testing.assert_array_equal(times, np.arange(80) / 25)
    assert_ranges_match(path)


def test_a_broadcast_recorded_from_between_key_frames(tmp_path):
    path = write_clip(tmp_path / "a.ts", SOURCE, options={"g": "8", "sc_threshold": "0"})
    path.write_bytes(path.read_bytes()[packet_spans(path)[3][0] :])
    assert_close(read_frames(path), SOURCE[8:])


def test_an_ogg_file_whose_clock_jumps(tmp_path):
    path = write_clip(
        tmp_path / "a.ogv",
        SOURCE,
        codec="libvpx",
        options={"g": "8", "qmax": "63"},
        stamps=[*range(16), *range(9000, 9024)],
        container_options={"page_duration": "1"},
    )
    np.testing.assert_allclose(load_grey(path)[1], np.arange(40) / 25)
    assert_ranges_match(path)


def test_a_repeated_timestamp_keeps_its_frame(tmp_path):
    plain, path = write_clip(tmp_path / "a.mkv", codec="ffv1"), tmp_path / "b.mkv"
    with av.open(plain) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams[0])
        for packet in list(old.demux())[:-1]:
            packet.pts = packet.dts = 80 if packet.pts == 120 else packet.pts
            packet.stream = stream
            new.mux(packet)
    np.testing.assert_allclose(load_grey(path)[1][:6], [0, 0.04, 0.08, 0.1, 0.16, 0.2])


def test_a_raw_stream_uses_its_own_rate(tmp_path):
    path = write_clip(tmp_path / "a.hevc", codec="libx265", fps=50)
    assert [time for time, _ in iter_timed_frames(path)] == [i / 50 for i in range(12)]
    assert probe(path) == VideoInfo((48, 64), 50, None, "hevc")


def test_probe(tmp_path):
    assert probe(write_clip(tmp_path / "a.mp4", fps=10)) == VideoInfo((48, 64), 10, 1.2, "h264")


@pytest.mark.parametrize(("start", "end"), [(0.5, None), (1e300, None), (0.01, 0.02)])
def test_a_range_without_frames(tmp_path, start, end):
    with pytest.raises(VideoError, match=r"a\.mp4 .*no frames in this time range"):
        read_frames(write_clip(tmp_path / "a.mp4"), start=start, end=end)


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (2, 2), (None, 0), (np.nan, 1), ("1", 2)])
def test_bad_ranges(start, end):
    with pytest.raises(InputError, match=r"a\.mp4"):
        Clip("a.mp4", start, end)


def test_clips_in_messages():
    clips = [Clip("a.mp4"), Clip("a.mp4", 1.5), Clip("a.mp4", None, 3)]
    assert list(map(str, clips)) == ["a.mp4", "a.mp4 (from 1.5 s)", "a.mp4 (0-3 s)"]
    with pytest.raises(InputError, match="has a time range"):
        read_frames(clips[1], end=2)
