"""What is movement and what is not, with no model, for each subject and in the whole picture."""

import io
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import kinetrace
from kinetrace import InputError, _core
from kinetrace.motion.movement import anything_moves
from kinetrace.scanning.activity import CutDetector, MarkedFrame
from kinetrace.video.views import View
from support.clips import write_clip
from support.scenes import FPS, SIZE, Scene, texture
from support.timelines import EMPTY, WALKS, overlap


@pytest.fixture(scope="module", params=[False, True], ids=["subjects", "whole"])
def scan(request):
    return partial(kinetrace.scan, whole=request.param)


def assert_times(events, truth, tolerance=0.25):
    times = [(event.start, event.end) for event in events]
    assert len(times) == len(truth), times
    np.testing.assert_allclose(times, [true[:2] for true in truth], atol=tolerance)


def timed(frames):
    return ((number / FPS, frame) for number, frame in enumerate(frames))


def reference_change(before, after, row, column):
    """cpp/motion/change.hpp, for a block away from the edges."""
    window = np.s_[8 * row - 2 : 8 * row + 10, 8 * column - 2 : 8 * column + 10]
    a, b = (picture[window].reshape(6, 2, 6, 2).mean(axis=(1, 3)) for picture in (before, after))
    ratio = (b.mean() + 0.25) / (a.mean() + 0.25)
    a, b = a - a.mean(), b - b.mean()
    gain = np.clip((a * b).sum() / (a * a).sum(), min(ratio, 1) / 1.1, max(ratio, 1) * 1.1)
    return np.sqrt(np.mean((b - gain * a) ** 2))


@given(st.integers(1, 50), st.integers(1, 50), st.integers(0, 999), st.floats(-60, 60))
def test_block_changes_equal_the_reference_at_any_size(height, width, seed, shift):
    before, after = np.random.default_rng(seed).integers(0, 256, (2, height, width), np.uint8)
    out = np.full((-(-height // 8), -(-width // 8)), np.nan, np.float32)
    _core.block_changes(before, after, [[shift, 0.1, 0], [-shift, 0, 0.1]], out)
    assert np.isfinite(out).all()
    _core.block_changes(before, after, np.zeros((2, 3)).tolist(), out)
    for row in range(1, (height - 2) // 8):
        for column in range(1, (width - 2) // 8):
            expected = reference_change(before, after, row, column)
            assert out[row, column] == pytest.approx(expected, rel=1e-3)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.floats(1.2, 2), st.floats(0.8, 2)), min_size=1, max_size=3))
def test_events_are_the_stretches_of_movement(scan, steps):
    scene = Scene()
    for rest, action in steps:
        scene.wait(rest).act("slide", action)
    events = list(scan(None, scene.frames()))
    assert_times(events, scene.truth)
    assert all(
        e.label == "movement" and e.score > 0.7 and e.start <= e.peak < e.end for e in events
    )


def lamp(frames):
    frames[40:] *= np.linspace(1.1, 1.8, SIZE[1])


def dawn(frames):
    frames *= np.interp(np.arange(len(frames)), [20, 60], [0.5, 1.1])[:, None, None]


def flash(frames):
    frames[40:42] += 120


def cut(frames):
    frames[40:] = frames[40:, ::-1]


def bump(frames):
    for t in range(30, len(frames)):
        swing = np.exp((30 - t) / 10) * np.cos((t - 30) / 2)
        frames[t] = ndimage.shift(frames[t], (3 - 3 * swing, 5 * swing - 5), mode="nearest")


def clock(frames):
    for t, frame in enumerate(frames):
        frame[4:16, 4:60] = 255 * (texture((12, 56), np.random.default_rng(t // FPS), 1) > 0)


def grain(frames):
    frames += np.random.default_rng(0).normal(0, 8, frames.shape)


@pytest.mark.parametrize("upset", [lamp, dawn, flash, cut, bump, clock, grain])
def test_an_upset_of_a_still_scene_is_no_event_and_later_movement_is(scan, upset):
    scene = Scene().wait(3.2).act("rise", 1).wait(0.6)
    frames = scene.frames().astype(np.float32)
    upset(frames)
    frames = frames.clip(0, 255).astype(np.uint8)
    assert_times(scan(None, frames), scene.truth)
    assert anything_moves(timed(frames))
    if upset not in (flash, bump):
        assert not anything_moves(timed(frames[:80]))


def coarse_jpeg(frame):
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=20)
    return np.asarray(Image.open(file))


@pytest.mark.parametrize(("noise", "code"), [(6, coarse_jpeg), (22, np.asarray)])
def test_patchy_or_heavy_noise_is_no_event(scan, noise, code):
    scene = Scene(noise=noise)
    scene.room[:, :] = 90 + (scene.room - 90) * np.linspace(0, 1, SIZE[1]) ** 3
    frames = scene.wait(2).act("slide", 1.6).wait(2).frames()
    assert_times(scan(None, np.stack([code(frame) for frame in frames])), scene.truth)


def test_a_short_rest_does_not_end_a_stretch_of_movement(scan):
    # In the whole picture, a look's reach shortens the rest.
    scene = Scene().act("slide", 1).wait(0.6 if scan.keywords["whole"] else 0.44).act("slide", 1)
    assert_times(scan(None, scene.frames(), pause=0), [(0, scene.now)])


@pytest.mark.parametrize("count", [2, 5, 30])
def test_a_plain_square_on_a_plain_ground_moves(scan, count):
    frames = np.full((count, 240, 320), 60, np.uint8)
    for t, frame in enumerate(frames):
        frame[80:112, 8 * t : 8 * t + 32] = 100
    assert anything_moves(timed(frames))
    assert not anything_moves(timed(frames[[0] * count]))
    assert len(list(scan(None, frames))) == (count == 30)


def test_times_follow_a_variable_frame_rate(scan, tmp_path):
    scene = Scene().wait(1).act("slide", 2.2).wait(4.8).act("rise", 2).wait(1)
    # Half the rate at first, and no frames at all while nothing happens.
    kept = np.r_[0:81:2, 200:275]
    path = write_clip(tmp_path / "vfr.mkv", scene.frames()[kept], stamps=kept + 9000)
    assert_times(scan(None, path), scene.truth)


def test_pause_joins_and_min_duration_drops(scan):
    scene = Scene().act("slide", 1).wait(2).act("slide", 2).wait(1)
    assert_times(scan(None, scene.frames(), pause=3), [(0, 5)])
    assert_times(scan(None, scene.frames(), min_duration=1.8), [(3, 5)])
    assert not list(scan(None, scene.frames(), min_area=0.5))


@pytest.mark.parametrize("region", ["40,40,70,40", (40, 40, 70, 40), " 25%, 30%, 50%, 40% "])
def test_an_ignored_region_hides_only_what_is_in_it(scan, region):
    frames = Scene().act("slide", 1).frames()
    original = frames.copy()
    assert not list(scan(None, frames, ignore=[region]))
    assert len(list(scan(None, frames[:, ::-1, ::-1], ignore=["0,0,100%,20"]))) == 1
    np.testing.assert_array_equal(frames, original)


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        ("1,2,3", "X,Y,WIDTH,HEIGHT"),
        ("0,0,-4,4", "X,Y,WIDTH,HEIGHT"),
        ((0, 0, 0.5, 0.5), "with a %"),
        ("200,0,10,10", "outside the picture of 160x120"),
    ],
)
def test_a_bad_region_is_refused(scan, region, cause):
    with pytest.raises(InputError, match=cause):
        list(scan(None, Scene().wait(0.2).frames(), ignore=[region]))


def test_the_long_video_has_its_walks_and_nothing_in_its_empty_stretches(scan, data):
    events = list(scan(None, next(data.glob("long/*.mp4"))))
    assert not [e for e in events for start, end in EMPTY if start <= e.start and e.end <= end]
    assert sum(any(overlap(event, *walk) for event in events) for walk in WALKS) == len(WALKS)


def repeated(frames, rate):
    """What a camera of that rate gives when it is stored at `FPS`."""
    return frames[(np.arange(len(frames)) * rate // FPS * FPS / rate).astype(int)]


@pytest.mark.parametrize("rate", [1, 1.5, 2, 3, 4])
def test_a_walk_is_found_where_pictures_are_repeated(scan, rate, tmp_path):
    rng = np.random.default_rng(0)
    frames = np.repeat(90 + 18 * texture((1, 120, 320), rng), 10 * FPS, axis=0)
    for t, frame in enumerate(frames):
        left = 10 + 2 * np.clip(t - 3 * FPS, 0, 4 * FPS)
        frame[30:90, left : left + 24] = 200
    frames = repeated((frames + rng.normal(0, 1.5, frames.shape)).astype(np.uint8), rate)
    path = write_clip(tmp_path / "slow.mp4", frames, options={"crf": "26", "g": "12"})
    assert_times(scan(None, path), [(3, 7)], tolerance=0.25 + 1 / rate)
    assert anything_moves(timed(frames))
    assert not anything_moves(timed(frames[: 3 * FPS]))


def test_a_blinking_lamp_is_no_event(scan):
    frames = Scene().wait(4).frames()
    frames[np.arange(len(frames)) % FPS < FPS // 2, 20:22, 20:22] = 255
    assert not list(scan(None, frames))


def test_a_repeated_picture_is_no_cut():
    frames = repeated(Scene().act("slide", 4).frames(), 3)
    marked = [MarkedFrame(View(frame, t, []), t + 1 / FPS, 1, True) for t, frame in timed(frames)]
    cuts = CutDetector()
    assert cuts.push(marked) + cuts.flush() == [*marked, None]
