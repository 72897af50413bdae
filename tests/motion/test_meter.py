"""The core's meter: it equals its NumPy definition, and each window equals a clip of its own."""

import _thread
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kinetrace
from kinetrace import InputError
from kinetrace.measures.growth import GrowthFramesMeter, GrowthMeter, TemplateMeter
from kinetrace.measures.motion import MotionMeter, find_repeats
from kinetrace.motion import movement
from kinetrace.video import Clip
from support import measures as defined
from support import movement as defined_movement
from support.measures import pushed
from support.scenes import FPS, texture

MOTION = MotionMeter(None, None, 20, 0.05)
METERS = [
    MOTION,
    GrowthMeter(None, None, 20, 0.05),
    TemplateMeter(None, None, 20, 0.05),
    GrowthFramesMeter(None, None, 20, 0.05, 36),
]
each_meter = pytest.mark.parametrize("meter", METERS, ids=lambda meter: meter.name)


def footage(seed, *, count=48, height=72, width=101, shake=0):
    """Two boxes before a textured wall. They speed up and rest, so the search's hints matter."""
    rng = np.random.default_rng(seed)
    wall = 120 + 25 * texture((height + 20, width + 20), rng, grain=4)
    box, frames = 50 + 20 * texture((20, 12), rng, grain=3), []
    speeds = (
        rng.normal(0, 2.5, (count, 2, 2)).cumsum(axis=0)
        * (np.arange(count) % 20 < 14)[:, None, None]
    )
    for places in speeds.cumsum(axis=0).astype(int):
        frame = wall.copy()
        for y, x in places:
            frame[y % height :, x % width :][:20, :12] = box
        y, x = 10 + rng.integers(-shake, shake + 1, 2)
        frames.append(frame[y : y + height, x : x + width] + rng.normal(0, 1, (height, width)))
    return np.array(frames).clip(0, 255).astype(np.uint8)


def repeated(frames):
    """Fluent video, then the odd repeat, then a slow camera's."""
    third = len(frames) // 3
    order = np.arange(len(frames))
    order[third + 3 :: 4] -= 1
    order[2 * third :] = 2 * third + np.arange(len(frames) - 2 * third) // 4 * 4
    return frames[order]


def in_moving_light(frames):
    gain = 1 + 0.2 * np.sin(np.arange(len(frames)) / 5).reshape(-1, 1, 1)
    return (frames * gain).clip(0, 255).astype(np.uint8)


def assert_windows_are_clips(meter, frames, windows, *, forget):
    scanning, count = meter.fresh(), 0
    for first, last in windows:
        if forget:
            scanning.forget(first / FPS)
        for number in range(count, last):
            scanning.push(frames[number], number / FPS)
        count = max(count, last)
        clip = meter.fresh()
        for number in range(first, last):
            clip.push(frames[number], number / FPS)
        window, expected = scanning.window(first / FPS, last / FPS), clip.window()
        assert tuple(window) == meter.outputs
        for name in expected:
            assert_array_equal(window[name], expected[name], name, strict=True)


@each_meter
@pytest.mark.parametrize(
    "frames",
    [
        footage(0),
        footage(1, count=2),
        footage(2, count=70, height=33, width=64),
        footage(3, count=9, height=1, width=1),
        footage(4, shake=3),
        repeated(footage(5)),
        footage(6, count=7).repeat(6, axis=0),
        footage(7, count=1).repeat(30, axis=0),
    ],
    ids=["plain", "short", "long", "pixel", "shaken", "repeats", "slow", "still"],
)
def test_a_clip_equals_the_definition(meter, frames):
    given_frames = frames.copy()
    arrays, expected = meter(frames), defined.measure(meter, frames, np.arange(len(frames)) / FPS)
    assert_array_equal(frames, given_frames)
    for name in set(meter.outputs) - {"templates"}:
        assert_array_equal(arrays[name], expected[name], name, strict=True)
    if "templates" in meter.outputs:  # Its maps are roots, which magnify a rounding error near 0.
        assert_allclose(arrays["templates"] ** 2, expected["templates"] ** 2, atol=1e-5)
        assert_allclose(arrays["templates"][-6:], expected["templates"][-6:], atol=1e-5)
    assert_array_equal(pushed(meter, frames).layers().masks, expected["masks"], strict=True)


@each_meter
@pytest.mark.parametrize("seed", range(8))
def test_any_window_equals_a_clip_whatever_was_asked_before(meter, seed):
    frames, rng = footage(seed, shake=seed % 3), np.random.default_rng(seed)
    frames = in_moving_light(frames) if seed % 2 else frames
    frames = repeated(frames) if seed % 4 > 1 else frames
    windows = [np.sort(rng.choice(len(frames) - 1, 2)) + np.array([0, 2]) for _ in range(12)]
    assert_windows_are_clips(meter, frames, windows, forget=False)
    assert_windows_are_clips(meter, frames, sorted(map(tuple, windows)), forget=True)


def test_the_search_of_the_test_footage_does_depend_on_earlier_frames():
    frames = footage(0)
    whole = kinetrace.estimate_motion(frames).vectors
    late = [kinetrace.estimate_motion(frames[t : t + 3]).vectors[2] for t in range(len(frames) - 2)]
    assert (whole[2:] != late).any()


@pytest.mark.parametrize("meter", METERS[:2], ids=lambda meter: meter.name)
def test_windows_of_real_footage_equal_clips(data, meter):
    [path] = data.glob("long/*.mp4")
    timed = MotionMeter(120, 25, 30, 0.001).frames(Clip(path, 5, 12))
    frames = np.stack([frame for _, frame in timed])
    frames = np.concatenate([frames, repeated(in_moving_light(frames))])
    windows = [(first, first + 30) for first in range(0, len(frames) - 30, 6)]
    assert_windows_are_clips(meter, frames, windows, forget=True)


def test_windows_share_their_searches():
    frames = footage(0, count=200, height=120, width=160)
    meter = pushed(MOTION, frames)
    for first in range(0, 151, 10):
        meter.window(first / FPS, (first + 50) / FPS)
    assert 199 <= meter._meter.searches < 1.3 * 199


def test_layers_are_what_the_arrays_are_made_from():
    frames = repeated(footage(5))
    meter = pushed(MOTION, frames)
    layers, arrays = meter.layers(0.2, 1.6), meter.window(0.2, 1.6)
    assert 2 < len(layers.times) < 35
    assert_array_equal(layers.times[1:], arrays["times"])
    assert_array_equal(layers.frames, frames[(layers.times * FPS).round().astype(int)])
    assert_array_equal(layers.background, kinetrace.median_background(layers.frames))
    assert layers.vectors.shape == (len(layers.times), 9, 13, 2)
    assert_array_equal(32 * layers.vectors[1:].ravel(), arrays["vectors"].ravel())
    assert not layers.vectors[0].any()
    assert pushed(METERS[1], frames).layers().vectors is None


def test_a_pushed_frame_is_copied_and_may_be_any_view():
    frames, meter = footage(0), MOTION.fresh()
    room = np.empty((101, 72), np.uint8)
    for number, frame in enumerate(frames):
        room[:] = frame.T
        meter.push(room.T, number / FPS)
    assert_array_equal(meter.window()["vectors"], MOTION(frames)["vectors"])


def test_misuse_is_refused_and_leaves_the_meter_as_it_was():
    frames = footage(0, count=4)
    meter = pushed(MOTION, frames)
    for frame, time, cause in [
        (frames[0, :9], 1, "same frame size"),
        (frames[0, :0], 1, "must have pixels"),
        (frames[0] / 255, 1, "uint8"),
        (frames[0], 0, "not before"),
        (frames[0], np.nan, "finite"),
    ]:
        with pytest.raises(InputError, match=cause):
            meter.push(frame, time)
    with pytest.raises(InputError, match="two frames"):
        meter.window(0, 0.01)
    assert_array_equal(meter.window()["templates"], MOTION(frames)["templates"])
    meter.forget(0.1)
    with pytest.raises(InputError, match="two frames"):
        meter.window()


def test_ctrl_c_ends_a_long_window():
    """The window would take a second, and the timer's thread can only run if the GIL is free."""
    noise = np.random.default_rng(0).integers(0, 256, (2, 64, 64), np.uint8)
    meter = pushed(MOTION, (noise[number % 2] for number in range(40_000)))
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        meter.window()
    assert meter._meter.searches < 39_999
    expected = MOTION(noise[np.arange(FPS) % 2])
    assert_array_equal(meter.window(0, 1)["vectors"], expected["vectors"])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kind", ["GrowthMeter", "MotionMeter"])
def test_a_clip_holds_its_frames_once(kind):
    program = f"""
import re
import numpy as np
from kinetrace.measures.growth import GrowthMeter
from kinetrace.measures.motion import MotionMeter

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

wall = np.random.default_rng(0).integers(0, 256, (240, 1000), np.uint8)
frames = np.lib.stride_tricks.sliding_window_view(wall, 320, axis=1).swapaxes(0, 1)
meter = {kind}(None, None, 20, 0.05)
meter(frames[:4])
before = peak()
meter(frames)
print((peak() - before) / frames.size)
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert 0.9 < float(output) < 1.6


@given(st.lists(st.sampled_from([0, 0.5, 1, 8, 9]), min_size=1, max_size=20))
def test_repeats_among_vectors_equal_the_definition(amounts):
    vectors = np.float32(amounts).reshape(-1, 1, 1, 1) * np.float32([1, -1])
    assert_array_equal(find_repeats(vectors), defined.find_repeats(vectors), strict=True)


@given(st.integers(1, 200), st.integers(1, 70), st.integers(0, 255), st.integers(0, 99))
def test_the_changed_share_is_counted_exactly(height, width, levels, seed):
    frames = np.random.default_rng(seed).integers(0, 256, (2, height, width), np.uint8)
    before, after = frames[:, :, ::-1] if seed % 2 else frames
    expected = np.mean(abs(before.astype(int) - after) > levels)
    assert movement.changed_share(before, after, levels) == expected


@pytest.mark.parametrize("seed", range(12))
def test_the_watchers_equal_their_definitions(seed):
    frames = footage(seed, count=24, height=(20, 72, 130)[seed % 3], shake=seed % 4 // 2 * 3)
    frames = frames[:8].repeat(3, axis=0) if seed % 2 else frames
    seen = []
    for rules in (movement, defined_movement):
        watcher, slow, looks = rules.Watcher(frames[0]), rules.SlowPictures(), []
        for number, frame in enumerate(frames[1:]):
            looks += [watcher.look(frame), watcher.changing, watcher.changes.tolist()]
            looks += [slow.look(number / 5, watcher.changes), slow.settled(number / 5)]
            looks.append(
                rules.anything_moves(zip(np.arange(24) / 10, frames[number:], strict=False))
            )
        seen.append(looks)
    assert seen[0] == seen[1]
