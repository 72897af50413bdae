"""A clip's box and ignored regions."""

import pickle
import weakref

import numpy as np
import pytest

from kinetrace import ArrayClip, Clip, InputError, VideoError, iter_frames, read_frames
from kinetrace.extraction.keys import KeyMaker
from kinetrace.features.stream import StreamExtractor, StreamVariablesExtractor
from kinetrace.measures.base import MovementMeter
from kinetrace.video import load_grey, write_video
from kinetrace.video.regions import Region
from kinetrace.video.views import View, iter_views

CORNER = ["0,0,50%,40"]


@pytest.fixture(scope="module")
def frames():
    """Only the top left corner moves."""
    texture = np.kron(np.random.default_rng(0).integers(0, 255, (24, 32)), np.ones((4, 4)))
    video = np.repeat(texture.astype(np.uint8)[None], 12, axis=0)
    for number, frame in enumerate(video):
        frame[:40, :64] = np.roll(texture[:40, :64], 2 * number, axis=1)
    return video


@pytest.fixture(scope="module")
def path(frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("focus") / "corner.mp4"
    write_video(path, frames, fps=25)
    return path


def test_equal_clips_however_they_are_written():
    one = Clip("a.mp4", 1, 3, box=np.array([1, 2, 30, 40]), box_time=2, ignore="0,0,50%,40px")
    other = Clip("a.mp4", 1, 3, box=(1.0, 2, 30, 40), box_time=2.0, ignore=[(0, 0, "50%", 40.0)])
    assert len({one, other, pickle.loads(pickle.dumps(one))}) == 1
    assert one.box.width == 30
    assert one != Clip("a.mp4", 1, 3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"box": "1234"}, "four numbers"),
        ({"box": (1, 2, 3, np.nan)}, "four numbers"),
        ({"box": (0.1, 0.2, 0.3, 0.4)}, "not as shares"),
        ({"box_time": 2}, "needs a box"),
        ({"box": (1, 2, 3, 4), "box_time": 0.5}, "outside the clip"),
        ({"ignore": 5}, "X,Y,WIDTH,HEIGHT"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=rf"a\.mp4.*{message}"):
        Clip("a.mp4", 1, 3, **given)


@pytest.mark.parametrize("given", [{"box": (128, 0, 9, 9)}, {"ignore": ["0,96,9,9"]}])
def test_what_lies_outside_the_picture_is_refused(path, given):
    with pytest.raises(VideoError, match=r"corner\.mp4.*outside the picture of 128x96"):
        MovementMeter()(Clip(path, **given))


def test_every_reader_paints_as_a_scan_does(path):
    plain = read_frames(path)
    scanned = [View(frame, 0, [Region(CORNER[0])]) for frame in plain]
    full = np.stack([view.full_grey for view in scanned])
    assert (full[:, :40, :64] == 128).all()
    assert (full[:, 42:] == plain[:, 42:]).all()
    for video in (Clip(path, ignore=CORNER), ArrayClip(plain, 25, ignore=CORNER)):
        assert np.array_equal(load_grey(video)[0], full)
        assert np.array_equal([view.full_grey for view in list(iter_views(video))], full)
        metered = [frame for _, frame in MovementMeter().frames(video)]
        assert np.array_equal(metered, [view.grey for view in scanned])
    assert np.array_equal(list(iter_frames(Clip(path, ignore=CORNER))), full)
    assert np.array_equal(plain, read_frames(path))


def test_views_are_thinned_and_only_the_latest_keeps_its_full_frame(path):
    first, second, *rest = iter_views(Clip(path, start=0.08), rate=12)
    assert [first.time, second.time, len(rest)] == [0.08, 0.16, 3]
    assert first.full_grey is first.pixels(first.size, "gray")
    kept = weakref.ref(first.full_grey)
    assert second.full_grey.shape == (96, 128)
    assert kept() is None


def test_each_field_is_in_the_key(path, frames):
    box = (1, 2, 30, 40)
    fields = [{}, {"box": box}, {"box": box, "box_time": 0.1}, {"ignore": CORNER}]
    videos = [Clip(path, **each) for each in fields]
    videos += [ArrayClip(frames, 25, **each) for each in fields]
    assert len(set(map(KeyMaker(MovementMeter()), videos))) == 8


def test_stored_vectors_leave_out_ignored_blocks(path):
    extract = StreamExtractor(None, None)
    moving = np.abs(extract(path)["vectors"]).sum()
    assert np.abs(extract(Clip(path, ignore=CORNER))["vectors"]).sum() < 0.02 * moving
    with pytest.raises(VideoError, match="stream-variables cannot"):
        StreamVariablesExtractor()(Clip(path, ignore=CORNER))
