"""The core against the NumPy reference, and the reference against the definitions."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from kinetrace import motion, reference
from kinetrace.errors import DtypeError, InputError

VIEWS = {
    "whole": lambda a: a,
    "cropped": lambda a: np.pad(a, [(0, 0), (1, 2), (3, 1)] + [(0, 0)] * (a.ndim - 3))[
        :, 1:-2, 3:-1
    ],
    "alternate frames": lambda a: a.repeat(2, axis=0)[::2],
    "alternate columns": lambda a: a.repeat(2, axis=2)[:, :, ::2],
    "backwards": lambda a: a[::-1],
    "upside down": lambda a: a[:, ::-1],
    "mirrored": lambda a: a[:, :, ::-1],
    "fortran": np.asfortranarray,
    "one frame repeated": lambda a: np.broadcast_to(a[:1], a.shape),
    "one row repeated": lambda a: np.broadcast_to(a[:, :1], a.shape),
    "one column repeated": lambda a: np.broadcast_to(a[:, :, :1], a.shape),
}
views = st.sampled_from(sorted(VIEWS))
threads = st.integers(1, 9)
steps = st.sampled_from([1, 1, 2, 3, 7, 10**30])
# Just under a whole number in float64, some of these round up to it in float32.
thresholds = st.sampled_from([0, -0.0, 0.1, 25 - 1e-9, 25 + 1e-9, 255]) | st.floats(0, 120)
alphas = st.sampled_from([0, 0.001, 1]) | st.floats(0, 1)

both = pytest.mark.parametrize("module", [motion, reference], ids=["core", "reference"])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@st.composite
def videos(draw, frames):
    shape = [draw(frames), draw(st.integers(1, 5)), draw(st.integers(1, 150))]
    shape += draw(st.sampled_from([[], [], [3]]))
    # Few levels make ties, and differences that equal the threshold.
    spacing = draw(st.sampled_from([1, 25, 255]))
    video = noise(*shape, seed=draw(st.integers(0, 99))) // spacing * spacing
    return VIEWS[draw(views)](video)


def assert_same(name, *args, **options):
    before = args[0].copy()
    ours = getattr(motion, name)(*args, **options)
    assert_array_equal(args[0], before)
    expected = getattr(reference, name)(*args, **options)
    assert ours.dtype == expected.dtype
    assert_array_equal(ours.view(np.uint8), expected.view(np.uint8), strict=True)


@given(
    videos(st.integers(1, 60) | st.integers(250, 1100)),
    st.none() | st.integers(1, 1000),
    st.integers(0, 9),
    threads,
)
def test_median_equals_the_reference(cpu_target, video, samples, seed, threads):
    assert_same("median_background", video, samples=samples, seed=seed, threads=threads)


@pytest.mark.parametrize("count", [*range(1, 67), 254, 255, 256, 257, 999, 1000])
def test_median_is_the_lower_middle_value(cpu_target, count):
    video = noise(count, 3, 47)
    video[:, 0, :2] = 0, 255
    expected = np.sort(video, axis=0)[(count - 1) // 2]
    for module in (motion, reference):
        assert_array_equal(module.median_background(video, samples=None), expected)
        assert_array_equal(module.median_background(video, samples=1000), expected)


@given(videos(st.integers(1, 40)), thresholds, alphas, st.booleans(), threads)
def test_foreground_equals_the_reference(cpu_target, video, threshold, alpha, given, threads):
    background = noise(*video.shape[2:0:-1]).T if given else None
    options = {"background": background, "threshold": threshold, "alpha": alpha}
    assert_same("foreground", video, threads=threads, **options)


@given(videos(st.integers(2, 40)), thresholds, alphas, steps, threads)
def test_patterns_equal_the_reference(cpu_target, video, threshold, alpha, step, threads):
    options = {"threshold": threshold, "alpha": alpha}
    assert_same("growth_patterns", video, step=step, threads=threads, **options)
    assert_array_equal(
        motion.growth_patterns(video, step=step, **options),
        motion.growth(motion.foreground(video, **options))[::step],
    )


@given(st.integers(2, 20), st.integers(1, 150), views, steps, threads)
def test_growth_equals_the_reference(cpu_target, count, width, view, step, threads):
    masks = VIEWS[view](noise(count, 3, width) > 127)
    assert_same("growth", masks, step=step, threads=threads)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("view", ["whole", "cropped"])
def test_frames_larger_than_one_task(cpu_target, view, threads):
    video = VIEWS[view](noise(37, 301, 443))
    assert_same("median_background", video, threads=threads)
    assert_same("foreground", video, alpha=0.1, threads=threads)
    assert_same("growth_patterns", video, alpha=0.1, step=3, threads=threads)
    assert_same("growth", video > 99, threads=threads)


@both
def test_the_definition_pixel_by_pixel(module):
    video, background = noise(30, 2, 35), noise(2, 35, seed=1)
    masks = np.empty(video.shape, bool)
    for y, x in np.ndindex(background.shape):
        level = np.float32(background[y, x])
        for t, pixel in enumerate(video[:, y, x]):
            difference = np.float32(pixel) - level
            masks[t, y, x] = abs(difference) > np.float32(60.1)
            level += np.float32(0.3) * difference
    options = {"background": background, "threshold": 60.1, "alpha": 0.3}
    assert_array_equal(module.foreground(video, **options), masks)
    assert_array_equal(module.growth_patterns(video, **options), masks[1:] & ~masks[:-1])


@both
def test_a_moving_bar_grows_at_its_leading_edge(module):
    video = np.full((30, 4, 40), 50, np.uint8)
    for t, frame in enumerate(video):
        frame[:, t : t + 3] = 200
    assert (module.median_background(video) == 50).all()
    for t, pattern in enumerate(module.growth_patterns(video)):
        assert_array_equal(pattern, np.broadcast_to(np.arange(40) == t + 3, (4, 40)))


@both
def test_any_byte_but_zero_is_a_true_mask(module):
    masks = np.array([[[0, 0, 1, 2]], [[0, 255, 2, 1]]], np.uint8).view(bool)
    assert module.growth(masks).view(np.uint8).tolist() == [[[0, 1, 0, 0]]]


def test_samples_are_distinct_and_come_from_the_whole_video():
    video = np.arange(20, dtype=np.uint8).reshape(20, 1, 1)
    medians = {
        samples: {
            motion.median_background(video, samples=samples, seed=s).item() for s in range(200)
        }
        for samples in (1, 19)
    }
    assert medians == {1: set(range(20)), 19: {9, 10}}


@given(videos(st.integers(2, 20)), steps, threads, st.booleans(), st.booleans())
def test_out_and_packed(cpu_target, video, step, threads, packed, reuse):
    for name, options in ("foreground", {}), ("growth_patterns", {"step": step}):
        expected = getattr(reference, name)(video, **options)
        expected = np.packbits(expected, axis=-1) if packed else expected
        for module in motion, reference:
            out = np.full(expected.shape, 255, expected.dtype) if reuse else None
            masks = getattr(module, name)(video, threads=threads, out=out, packed=packed, **options)
            assert masks is out or not reuse
            assert_array_equal(masks, expected, strict=True)


@pytest.mark.parametrize("size", [(360, 640), (359, 641)])
def test_more_patterns_than_the_cache_holds(size):
    video = noise(70, *size)
    expected = reference.growth_patterns(video, background=video[0])
    assert np.array_equal(motion.growth_patterns(video, background=video[0], threads=2), expected)
    packed = motion.growth_patterns(video, background=video[0], packed=True)
    assert np.array_equal(packed, np.packbits(expected, axis=-1))


@both
def test_an_unfit_out_is_refused(module):
    video = noise(3, 4, 9)
    before, room = video.copy(), np.zeros(video.shape, bool)
    for options, error, words in [
        ({"out": room.tolist()}, DtypeError, "out must be an array of bool, not list"),
        ({"out": room.view(np.uint8)}, DtypeError, "of bool, not uint8"),
        ({"out": room, "packed": True}, DtypeError, "of uint8, not bool"),
        ({"out": room[1:]}, InputError, r"shape, \(3, 4, 9\)"),
        ({"out": room.view(np.uint8), "packed": True}, InputError, r"shape, \(3, 4, 2\)"),
        ({"out": room[::-1]}, InputError, "contiguous"),
        ({"out": np.broadcast_to(room, room.shape)}, InputError, "writeable"),
        ({"out": video.view(bool)}, InputError, "overlap"),
        ({"packed": "no"}, InputError, "packed must be True or False"),
    ]:
        with pytest.raises(error, match=words):
            module.foreground(video, **options)
    assert_array_equal(video, before)
    assert not room.any()


@pytest.mark.parametrize("name", reference.__all__)
def test_the_reference_has_the_same_signatures(name):
    assert inspect.signature(getattr(motion, name)) == inspect.signature(getattr(reference, name))


VIDEO = noise(30, 4, 5)


@both
@pytest.mark.parametrize(
    ("name", "first", "options", "error", "words"),
    [
        ("median_background", VIDEO / 255, {}, DtypeError, "float64"),
        ("median_background", VIDEO / 255, {"samples": None}, DtypeError, "float64"),
        ("median_background", VIDEO.tolist(), {}, DtypeError, "list"),
        ("median_background", VIDEO[0], {}, InputError, r"\(4, 5\)"),
        ("median_background", noise(30, 4, 5, 4), {}, InputError, r"\(30, 4, 5, 4\)"),
        ("median_background", VIDEO[:0], {}, InputError, "empty"),
        ("median_background", noise(0, 4, 5, 3), {"samples": None}, InputError, "empty"),
        ("median_background", VIDEO, {"samples": 0}, InputError, "samples"),
        ("median_background", VIDEO, {"samples": 2.5}, DtypeError, "samples"),
        ("median_background", VIDEO, {"seed": -1}, InputError, "seed"),
        ("median_background", VIDEO, {"threads": 0}, InputError, "threads"),
        ("foreground", VIDEO, {"threshold": float("nan")}, InputError, "threshold"),
        ("foreground", VIDEO, {"threshold": -1}, InputError, "threshold"),
        ("foreground", VIDEO, {"threshold": "25"}, DtypeError, "threshold"),
        ("foreground", VIDEO, {"alpha": 1.5}, InputError, "alpha"),
        ("foreground", VIDEO, {"background": VIDEO[0] / 1}, DtypeError, "background"),
        ("foreground", VIDEO, {"background": VIDEO[0].T}, InputError, "background"),
        ("growth_patterns", VIDEO[:1], {}, InputError, "frame"),
        ("growth_patterns", VIDEO, {"step": 0}, InputError, "step"),
        ("growth_patterns", VIDEO, {"threads": 10**6}, InputError, "threads"),
        ("growth", VIDEO, {}, DtypeError, "bool"),
        ("growth", VIDEO[0] > 0, {}, InputError, "shape"),
        ("growth", VIDEO[:1] > 0, {}, InputError, "2 masks"),
    ],
)
def test_bad_arguments_are_named(module, name, first, options, error, words):
    with pytest.raises(error, match=words):
        getattr(module, name)(first, **options)
