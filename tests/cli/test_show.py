import av
import numpy as np
import pytest
from PIL import Image

from kinetrace import Clip, read_frames
from kinetrace.cli.show import typed_time
from kinetrace.drawing import contact_sheet, iter_panels
from support.clips import assert_close, moving_pattern, write_clip


@pytest.fixture
def video(tmp_path):
    """Portrait, of an odd size, at an uneven rate."""
    frames, stamps = moving_pattern(6, 45, 31), [0, 1, 2, 5, 6, 10]
    return write_clip(tmp_path / "in.mp4", frames, pix_fmt="yuv444p", fps=10, stamps=stamps)


def test_a_video_keeps_its_times_and_plays_in_browsers(run, video, tmp_path):
    out = tmp_path / "new" / "out.MP4"
    assert run("show", video, "-o", out, "--start", 0.15, "--end", 0.7).stdout == f"{out}\n"
    with av.open(out) as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.3, 0.4])
    assert frames[0].format.name == "yuv420p"
    pages = np.stack([page for _, page in iter_panels(Clip(video, 0.15, 0.7))])
    assert_close(read_frames(out, color="rgb"), pages, 6)


def test_times_as_a_scan_prints_them(run, video, tmp_path):
    run("show", video, "-o", tmp_path / "a.png", "--start", "0:00:00.2", "--end", "0:01")
    run("show", video, "-o", tmp_path / "b.png", "--start", 0.2, "--end", 1)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    typed = ("1:02:00", "75:01.5", "1e2", "1:75:00", " 3")
    assert list(map(typed_time, typed)) == [3720, 4501.5, 100, 8100, 3]
    assert "not a time" in run("show", video, "-o", "c.png", "--end", "1:75", status=2).stderr


def test_a_sheet_with_chosen_panels_rows_and_settings(run, video, tmp_path):
    out = tmp_path / "out.png"
    run("show", video, "-o", out, "--rows", 2, "--panels", "Mask, frame", "--set", "threshold=5")
    wanted = {"rows": 2, "panels": ["mask", "frame"]}
    with Image.open(out) as sheet:
        assert np.array_equal(sheet, contact_sheet(video, settings={"threshold": 5}, **wanted))
        assert not np.array_equal(sheet, contact_sheet(video, **wanted))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.gif"], "must end in .mp4"),
        (["out"], "must end in .mp4"),
        (["in.mp4"], "is an input"),
        (["link.png"], "is an input"),
        (["other.mp4"], "is a video, which"),
        (["out.mp4", "--rows", "3"], "a video has no rows"),
        (["out.png", "--rows", "1000"], "rows must be from 1 to 24"),
        (["out.mp4", "--panels", "flow"], "no panel 'flow'"),
        (["out.png", "--start", "3", "--end", "2"], "end must come after start"),
        (["out.png", "--set", "size=big"], "size must be an integer"),
    ],
)
def test_refused_before_any_work(run, video, opened, monkeypatch, arguments, message):
    monkeypatch.chdir(video.parent)
    video.with_name("link.png").symlink_to(video)
    video.with_name("other.mp4").write_bytes(video.read_bytes())
    before = {path: path.read_bytes() for path in video.parent.iterdir()}
    assert message in run("show", video, "-o", *arguments, status=1).stderr
    assert not opened
    assert {path: path.read_bytes() for path in video.parent.iterdir()} == before


@pytest.mark.parametrize("name", ["out.png", "out.mp4"])
def test_an_empty_range_leaves_no_file(run, video, name):
    result = run("show", video, "-o", video.with_name(name), "--start", 60, status=1)
    assert "no frames in this time range" in result.stderr
    assert list(video.parent.iterdir()) == [video]
