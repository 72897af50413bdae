"""The tracker's background model: what becomes a region, and what a scan makes of disturbances."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import ndimage

import kinetrace
from kinetrace import InputError, _core
from support import outdoors
from support.outdoors import FPS, dressed, figure, shoot, street, walker
from support.scenes import texture

STREET = street()
SIZE = STREET.shape
NONE_HELD = np.empty((0, 4), np.float32)
# These are compact, so only a model can tell them from someone who acts on the spot.
RESIDENTS = (outdoors.fountain, outdoors.flag, outdoors.screen)


class Found(NamedTuple):
    mask: np.ndarray
    scale: int
    regions: np.ndarray
    changed: np.ndarray
    cut: bool
    fixed: bool


def watch(pictures, held=NONE_HELD, fps=FPS, noise=1.5):
    rng, scene = np.random.default_rng(0), _core.Scene(*pictures[0].shape)
    frames = (shoot(picture, rng, noise) for picture in pictures)
    return [Found(*scene.push(frame, n / fps, held)) for n, frame in enumerate(frames)]


def corners(mask):
    y, x = np.nonzero(mask)
    return x.min(), y.min(), x.max() + 1, y.max() + 1


def assert_one_region(found, mask, tolerance=2):
    assert len(found.regions) == 1
    np.testing.assert_allclose(found.regions[0, :4], corners(mask), atol=tolerance)


def name(disturbance):
    return disturbance.__name__


@pytest.mark.parametrize("disturbance", outdoors.DISTURBANCES, ids=name)
def test_a_scan_finds_the_walk_and_nothing_else(disturbance):
    frames = outdoors.film(disturbance, 10.5, walk=5.5)
    events = list(kinetrace.scan(None, frames, fps=FPS))
    np.testing.assert_allclose([(e.start, e.end) for e in events], [(5.7, 9.3)], atol=0.7)


@pytest.mark.parametrize(
    "disturbance", [each for each in outdoors.DISTURBANCES if each not in RESIDENTS], ids=name
)
def test_a_disturbance_gives_no_lasting_regions(disturbance):
    found = watch(outdoors.film(disturbance, 11), noise=0)[-20:]
    assert all(each.fixed and not each.cut for each in found)
    assert np.mean([each.mask for each in found], axis=0).max() <= 0.25


def test_a_walker_is_one_tight_region_and_changes_only_there():
    masks = [walker(SIZE, n / FPS) for n in range(-5, 35)]
    found = watch([dressed(STREET, mask) for mask in masks])
    for n in range(10, 40):
        assert_one_region(found[n], masks[n])
        assert found[n].changed.any()
        assert not (found[n].changed & ~masks[n] & ~masks[n - 1]).any()


def test_people_abreast_are_two_regions():
    pair = figure(SIZE, 100, 130, 60) | figure(SIZE, 120, 130, 60)
    assert len(watch([STREET] * 5 + [dressed(STREET, pair)])[-1].regions) == 2


def test_someone_held_is_never_learned_though_the_light_changes():
    mask = figure(SIZE, 100, 130, 60)
    pictures = [STREET] * 3 + [dressed(STREET, mask) * gain for gain in np.linspace(1, 1.3, 400)]
    found = watch([*pictures, 1.3 * STREET], np.float32([corners(mask)]), fps=1)
    assert_one_region(found[-2], mask)
    assert not found[-2].changed.any()
    assert not found[-1].mask.any()
    assert not watch(pictures[:100], fps=1)[-1].mask.any()


def test_the_ghost_of_someone_in_the_first_frame_goes_quickly():
    masks = [walker(SIZE, 1 + n / FPS) for n in range(12)]
    found = watch([dressed(STREET, mask) for mask in masks])
    assert_one_region(found[5], masks[5], tolerance=4)
    assert_one_region(found[-1], masks[-1])


def test_what_is_taken_away_later_leaves_no_ghost():
    found = watch([dressed(STREET, figure(SIZE, 100, 130, 60))] * 25 + [STREET] * 2, fps=2)
    assert not found[-1].mask.any()


def test_a_long_plain_lorry_is_no_ghost_and_leaves_none():
    ground = 90 + 25 * texture(SIZE, np.random.default_rng(0), 0.8)
    columns, pictures = np.arange(SIZE[1]), [ground] * 30
    for front in range(0, 900, 25):
        pictures.append(ground.copy())
        pictures[-1][80:, (columns < front) & (columns > front - 600)] = 240
    found = watch(pictures)
    assert all(each.mask[90:].all() for each in found[42:54])
    assert not found[-1].mask.any()


@pytest.mark.parametrize("ground", [STREET, np.full(SIZE, 130.0)], ids=["textured", "plain"])
@pytest.mark.parametrize("way", [-1, 1])
def test_a_cast_shadow_is_not_in_the_box(ground, way):
    mask, shade = figure(SIZE, 128, 130, 60), np.ones(SIZE)
    shade[122:130, slice(*sorted([128, 128 + 60 * way]))] = 0.55
    found = watch([ground] * 5 + [dressed(ground * shade, mask)], noise=1)
    assert_one_region(found[-1], mask, tolerance=4)


@pytest.mark.parametrize("gain", [0.5, 1.6])
def test_a_sharp_patch_of_shade_or_sun_is_no_region(gain):
    picture = STREET.copy()
    picture[95:135, 100:130] *= gain
    assert not watch([STREET] * 5 + [picture], noise=1)[-1].mask.any()


def test_someone_who_lies_down_is_no_wave_and_no_shadow():
    mask = figure(SIZE[::-1], 120, 160, 60).T
    assert_one_region(watch([STREET] * 5 + [dressed(STREET, mask)] * 5)[-1], mask)


def test_a_flashing_light_does_not_blind_it():
    mask = figure(SIZE, 100, 130, 60)
    pictures = [STREET] * 40 + [dressed(STREET, mask)] * 4
    found = watch([picture * (1 if n % 2 else 0.55) for n, picture in enumerate(pictures)])
    assert_one_region(found[-1], mask)


def test_a_cut_starts_a_new_scene():
    found = watch([STREET] * 20 + [street(seed=1)] * 5)
    assert [n for n, each in enumerate(found) if each.cut] == [20]
    assert all(each.fixed and not each.mask.any() for each in found)


@pytest.mark.parametrize("speed", [1, 4, 20])
def test_a_pan_is_a_moving_camera_until_it_rests(speed):
    wide = 120 + 30 * texture((SIZE[0], SIZE[1] + 400), np.random.default_rng(0), 4)
    lefts = [0] * 15 + list(range(0, 20 * speed, speed)) + [20 * speed] * 30
    found = watch([wide[:, left : left + SIZE[1]] for left in lefts])
    assert all(each.fixed for each in found[:16] + found[-5:])
    assert not any(each.fixed or len(each.regions) for each in found[30:40])


def test_a_zoom_is_a_moving_camera():
    centre = np.array(SIZE) / 2
    scales = 0.985 ** np.arange(20)
    found = watch([ndimage.affine_transform(STREET, [s, s], centre * (1 - s)) for s in scales])
    assert not any(each.fixed for each in found[10:])


def test_a_shaking_camera_is_fixed_and_boxes_shake_with_it():
    mask, shifts = figure(SIZE, 100, 120, 60), np.random.default_rng(0).integers(-3, 4, (40, 2))
    pictures = [STREET] * 30 + [dressed(STREET, mask)] * 10
    found = watch([np.roll(p, shift, (0, 1)) for p, shift in zip(pictures, shifts, strict=True)])
    assert all(each.fixed for each in found)
    assert not any(each.mask.any() for each in found[20:30])
    assert_one_region(found[-1], np.roll(mask, shifts[-1], (0, 1)))


@pytest.mark.parametrize(
    ("shape", "time", "held"), [((5, 4), 0, (0, 4)), ((4, 5), np.nan, (0, 4)), ((4, 5), 0, (1, 3))]
)
def test_bad_input_is_refused(shape, time, held):
    with pytest.raises(InputError):
        _core.Scene(4, 5).push(np.zeros(shape, np.uint8), time, np.zeros(held, np.float32))
