import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kinetrace
from kinetrace import DtypeError, InputError, MotionStream, estimate_motion, iter_motion, reference
from kinetrace.video import write_video
from support.warps import KINDS, LIGHTS, dis_blocks, relit, warped_scene


def texture(rng, size):
    """Detail at every scale, as in a photograph."""
    layers = [
        cv2.resize(rng.normal(size=(size[0] // s + 2, size[1] // s + 2)), size[::-1]) * s**0.4
        for s in (2, 5, 12, 40)
    ]
    return (128 + 11 * sum(layers)).clip(0, 255).astype(np.uint8)


def harsh(picture):
    """With so much contrast that parts are clipped to black and to white."""
    return (4 * (picture - np.median(picture)) + 128).clip(0, 255).astype(np.uint8)


def wall(size=(240, 320)):
    """A smooth ramp from black to white, which looks just the same brighter as it does shifted."""
    y, x = np.indices(size)
    return (0.9 * x + 0.2 * y - 40).clip(0, 255).astype(np.uint8)


def scene(seed, kind, **options):
    rng = np.random.default_rng(seed)
    pictures = texture(rng, (340, 450)), texture(rng, (240, 320))
    return warped_scene(*pictures, kind, rng, **options)


def error(vectors, truth):
    return np.linalg.norm(vectors - truth, axis=-1).mean()


@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    kind=st.sampled_from(KINDS),
    height=st.integers(1, 104),
    width=st.integers(1, 136),
    noise=st.sampled_from([0, 3, 60]),
    light=st.sampled_from([None, *LIGHTS]),
    threads=st.integers(1, 4),
)
def test_every_target_equals_the_reference(
    cpu_target, seed, kind, height, width, noise, light, threads
):
    video = scene(seed, kind, size=(104, 136), noise=noise, frames=4)[0][:, -height:, :width]
    if light:
        video = relit(harsh(video), light, np.random.default_rng(seed))
    video = video[:, ::-1]
    ours, expected = estimate_motion(video, threads=threads), reference.estimate_motion(video)
    assert ours.vectors.tobytes() == expected.vectors.tobytes()
    np.testing.assert_array_equal(ours.valid, expected.valid)
    assert ours.vectors.shape == (4, -(-height // 8), -(-width // 8), 2)
    assert ours.frame_size == (height, width)


def test_a_clipped_wall_equals_the_reference(cpu_target):
    video = np.stack([(wall() * gain + 4).clip(0, 255) for gain in (1, 1.06, 0.97)]).astype(
        np.uint8
    )
    video[:, 40:80, 240:280] = scene(0, "pan", size=(40, 40))[0]
    np.testing.assert_array_equal(
        estimate_motion(video).vectors, reference.estimate_motion(video).vectors
    )


def test_real_video_equals_the_reference(cpu_target, data):
    video = kinetrace.read_frames(data / "originals/v_JumpingJack_g01_c01.avi", end=0.3)
    expected = reference.estimate_motion(video).vectors
    assert abs(expected).max() > 4
    np.testing.assert_array_equal(estimate_motion(video).vectors, expected)


@pytest.mark.parametrize("shift", [(0.25, -0.5), (3, 0), (-7.5, 2.25), (24, -24)])
def test_a_pan_gives_its_vector(shift):
    picture = texture(np.random.default_rng(0), (320, 400))
    moved = cv2.warpAffine(picture, np.c_[np.eye(2), shift], (400, 320), flags=cv2.INTER_CUBIC)
    field = estimate_motion(np.stack([picture, moved])[:, 40:-40, 40:-40], fps=10)
    assert error(field.vectors[1], shift) < 0.15
    assert not field.vectors[0].any()
    assert field.valid.all(axis=(1, 2)).tolist() == [False, True]
    assert field.times.tolist() == [0, 0.1]


@pytest.mark.parametrize("kind", KINDS)
def test_real_pictures_are_followed_at_least_as_well_as_by_dis(data, kind):
    rng = np.random.default_rng(1)
    pictures = [next(kinetrace.iter_frames(p)) for p in sorted(data.glob("ucf4/*/*"))[5::25]]
    ours = theirs = 0
    for picture, other in zip(pictures, reversed(pictures), strict=True):
        video, truth = warped_scene(picture, other, kind, rng, noise=3)
        ours += error(estimate_motion(video).vectors[1:], truth[1:])
        theirs += error(dis_blocks(video), truth[1:])
    assert ours <= theirs


@pytest.mark.parametrize("noise", [0, 2, 10, 40])
@pytest.mark.parametrize("flat", [True, False])
def test_flat_or_noisy_pictures_stay_still(flat, noise):
    rng = np.random.default_rng(noise)
    picture = np.full((240, 320), 120) if flat else texture(rng, (240, 320))
    video = (picture + rng.normal(0, noise, (8, 240, 320))).clip(0, 255).astype(np.uint8)
    vectors = estimate_motion(video).vectors
    assert vectors.any(axis=-1).mean() < 0.05
    assert abs(vectors).mean() < 0.02


def test_a_flat_backdrop_does_not_follow_what_moves_before_it():
    rng = np.random.default_rng(0)
    video, patch = np.full((6, 240, 320), 90.0), texture(rng, (64, 64))
    for t, frame in enumerate(video):
        frame[96:160, 64 + 8 * t : 128 + 8 * t] = patch
    vectors = estimate_motion(rng.normal(video, 2).clip(0, 255).astype(np.uint8)).vectors[-1]
    assert error(vectors[12:20, 13:21], (8, 0)) < 0.2
    vectors[9:23, 9:24] = 0
    assert abs(vectors).mean() < 0.01


def most_moved_by_light(picture):
    """The greatest share of blocks that move over a pixel, in all or half of a relit picture."""
    half = np.arange(picture.shape[1]) > 0.47 * picture.shape[1]
    video = [picture]
    for change in (2, 8, -8, 0.06 * picture, -0.06 * picture):
        for where in (np.ones(half.shape), half):
            video += [(picture + where * change).round().clip(0, 255), picture]
    vectors = estimate_motion(np.array(video, np.uint8)).vectors
    return (np.linalg.norm(vectors, axis=-1) > 1).mean(axis=(1, 2)).max()


def test_a_change_of_light_is_no_motion():
    picture = texture(np.random.default_rng(0), (240, 320))
    assert most_moved_by_light(picture) < 0.01
    assert most_moved_by_light(harsh(cv2.blur(picture, (15, 15)))) < 0.01
    assert most_moved_by_light(wall()) < 0.01


@pytest.mark.parametrize(
    "pattern", ["long/*.mp4", "people/*.mp4", "outdoor/*.mp4", "weizmann/run/*"]
)
def test_a_change_of_light_is_no_motion_in_real_pictures(data, pattern):
    pictures = [next(kinetrace.iter_frames(path)) for path in sorted(data.glob(pattern))[:4]]
    assert max(map(most_moved_by_light, [*pictures, *map(harsh, pictures)])) < 0.01


def test_a_blank_wall_stays_still_while_the_camera_adjusts_to_someone_walking_in(data):
    video = kinetrace.read_frames(data / "long/one-by-one-person-detection.mp4", start=22, end=25)
    on_the_wall = estimate_motion(video).vectors[:, :22, 14:28]
    assert (np.linalg.norm(on_the_wall, axis=-1) > 1).mean() < 0.01


@pytest.mark.parametrize("light", LIGHTS)
def test_motion_is_followed_through_a_change_of_light(light):
    rng = np.random.default_rng(0)
    faint = 96 + cv2.blur(texture(rng, (340, 450)), (5, 5)) // 4
    video = np.stack([faint[3 * t :, 5 * t :][:240, :320] for t in range(6)])
    assert error(estimate_motion(relit(video, light, rng)).vectors[1:], (-5, -3)) < 0.1


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_files_arrays_and_streams_agree(tmp_path, threads, monkeypatch):
    monkeypatch.setattr(kinetrace.motion.search, "_BATCH_PIXELS", 50_000)
    path = tmp_path / "clip.mp4"
    write_video(path, scene(3, "pan+patches", size=(96, 128), frames=23)[0], fps=20)
    frames = kinetrace.read_frames(path)
    whole = estimate_motion(frames, fps=20)
    np.testing.assert_array_equal(estimate_motion(path, threads=threads).vectors, whole.vectors)
    rgb = np.stack([frames] * 3, axis=-1)
    np.testing.assert_array_equal(estimate_motion(rgb, threads=threads).vectors, whole.vectors)

    each = list(iter_motion(path, threads=threads))
    np.testing.assert_array_equal([frame.vectors for frame in each], whole.vectors)
    np.testing.assert_array_equal([frame.valid for frame in each], whole.valid)
    np.testing.assert_allclose([frame.time for frame in each], whole.times)

    stream = MotionStream()
    first, *pushed = map(stream.push, frames)
    assert first is None
    np.testing.assert_array_equal(pushed, whole.vectors[1:])


def test_iterating_holds_no_more_for_a_longer_video():
    def peak(frames):
        video = np.broadcast_to(np.zeros((96, 128), np.uint8), (frames, 96, 128))
        tracemalloc.start()
        try:
            assert sum(1 for _ in iter_motion(video)) == frames
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1000) < peak(100) + 100_000


def test_bad_input_is_named_and_does_not_upset_a_stream():
    video = scene(0, "pan", size=(48, 64))[0]
    with pytest.raises(DtypeError, match="float64"):
        estimate_motion(video / 255)
    with pytest.raises(InputError, match="only 1 frame"):
        estimate_motion(video[:1])
    with pytest.raises(InputError, match="threads"):
        iter_motion(video, threads=0)
    stream = MotionStream()
    stream.push(video[0])
    with pytest.raises(InputError, match="first frame's size"):
        stream.push(video[1, 1:])
    np.testing.assert_array_equal(stream.push(video[1]), estimate_motion(video).vectors[1])
