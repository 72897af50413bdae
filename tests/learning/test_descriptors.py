import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm

from kinetrace import _core
from kinetrace._core import Source
from kinetrace.features.fisher import Vocabulary
from kinetrace.features.tubes import Layout, describe_tubes
from kinetrace.measures.motion import find_repeats

LAYOUTS = [Layout(source, 3, 5) for source in Source.__members__.values()]


def clip(vectors, edges=None, elapsed=0.04):
    """An extractor's arrays for (T, rows, columns, 2) vectors in pixels."""
    frames, rows, columns, _ = vectors.shape
    flat = vectors.reshape(frames, rows, -1).astype(np.float32)
    if edges is None:
        edges = np.zeros((frames, rows, columns, 4), np.uint8)
    return {
        "elapsed": np.full(frames, elapsed),
        "frame_size": np.array([8 * rows, 8 * columns]),
        "vectors": np.rint(flat * 32).astype(np.int16),
        "camera": _core.fit_cameras(flat),
        "edges": np.ascontiguousarray(edges).reshape(frames, rows, -1),
    }


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 70))
def test_edge_histograms_equal_numpy(cpu_target, seed, height, width):
    picture = np.random.default_rng(seed).integers(0, 120, (height, width))
    gx, gy = picture[1:-1, 2:] - picture[1:-1, :-2], picture[2:, 1:-1] - picture[:-2, 1:-1]
    both = np.minimum(abs(gx), abs(gy))
    bins = np.zeros((-(-height // 8) * 8, -(-width // 8) * 8, 4))
    bins[1 : height - 1, 1 : width - 1] = np.dstack(
        [abs(gx) - both, both * (gx * gy > 0), abs(gy) - both, both * (gx * gy < 0)]
    )
    means = bins.reshape(len(bins) // 8, 8, -1, 8, 4).mean(axis=(1, 3))
    expected = np.floor(4 * means * [1, 23 / 16, 1, 23 / 16] + 0.5).clip(max=255)
    [ours] = _core.edge_histograms(picture.astype(np.uint8)[np.newaxis])
    np.testing.assert_array_equal(ours.reshape(expected.shape), expected)


@given(st.integers(0, 999))
def test_the_camera_is_found_behind_a_large_subject(seed):
    rng = np.random.default_rng(seed)
    affine = rng.uniform(-1, 1, (2, 3)) * [8, 0.05, 0.05]
    y, x = np.indices((30, 40)) - np.array([14.5, 19.5]).reshape(2, 1, 1)
    vectors = np.dstack([x * 0 + 1, x, y]) @ affine.T + rng.normal(0, 0.05, (30, 40, 2))
    vectors[4:28, 12:28] += rng.uniform(2, 6, 2) + rng.normal(0, 1, (24, 16, 2))
    [camera] = _core.fit_cameras(vectors.reshape(1, 30, 80).astype(np.float32))
    assert (abs(camera - affine) < [0.03, 0.003, 0.003]).all()


def test_a_tube_holds_the_sums_around_its_block():
    rng = np.random.default_rng(0)
    # Slow enough for every tube to stay on its block.
    vectors = rng.integers(-8, 9, (15, 12, 14, 2)) / 32
    edges = rng.integers(0, 255, (15, 12, 14, 4), np.uint8)
    arrays = clip(vectors, edges)
    inputs = arrays["vectors"], arrays["edges"], np.zeros(90, np.float32), np.ones(15, np.float32)
    seeds, ours = _core.describe_tubes(*inputs, np.arange(15, dtype=np.int32), 40, LAYOUTS)

    padded = np.pad(vectors, ((0, 0), (1, 1), (1, 1), (0, 0)), mode="edge")
    across, down = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], np.diff(padded[:, :, 1:-1], axis=1)
    slopes = np.stack([across, down[:, 1:] + down[:, :-1]], axis=-1).reshape(15, 12, 14, 4)
    signed = [np.stack([v, -v], -1).clip(0).reshape(15, 12, 14, -1) for v in (vectors, slopes)]
    assert len(seeds) == 40
    for values, descriptors in zip([*signed, edges / 4, vectors], ours, strict=True):
        values = np.pad(values, ((0, 0), (4, 4), (4, 4), (0, 0)))
        for (step, row, column), descriptor in zip(seeds, descriptors, strict=True):
            tube = values[np.arange(step - 7, step + 8).clip(0, 14), row:, column:][:, :9, :9]
            sums = tube.reshape(5, 3, 3, 3, 3, 3, -1).sum(axis=(1, 3, 5)).ravel()
            if descriptors is ours[-1]:
                sums /= abs(sums).mean() + 1
                expected = sums / np.sqrt(abs(sums) + 0.05)
            else:
                expected = np.sqrt(sums / (sums.sum() + 45))
            np.testing.assert_allclose(descriptor, expected, atol=1e-5)


def passing_square(frames=20, stride=1, pan=0):
    vectors = np.zeros((frames, 20, 70, 2))
    for t in range(frames):
        left = 10 + (t + 1) * stride
        vectors[t, 8:11, left : left + 3, 0] = 8 * stride
    return vectors + pan


def test_tubes_follow_what_moves_and_not_the_camera():
    tubes = describe_tubes(clip(passing_square()), LAYOUTS[:1], 180)
    flow = tubes.descriptors[0].reshape(180, 5, 9, 4)
    np.testing.assert_allclose(flow[:, 0], flow[:, -1], atol=1e-6)
    assert flow[..., 0].any()
    assert not flow[..., 1:].any()
    assert not len(describe_tubes(clip(np.zeros((9, 8, 8, 2)) + 3), LAYOUTS, 50).places)


def test_half_the_frame_rate_gives_the_same_flow():
    usual = describe_tubes(clip(passing_square()), LAYOUTS[:1], 180).descriptors[0]
    halved = describe_tubes(clip(passing_square(10, 2), elapsed=0.08), LAYOUTS[:1], 180)
    a, b = usual.mean(axis=0), halved.descriptors[0].mean(axis=0)
    assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) > 0.95


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.source.name)
def test_a_layout_knows_its_mirror_image(layout):
    rng = np.random.default_rng(0)
    vectors = np.zeros((9, 12, 14, 2))
    vectors[:, 3:8, 2:7] = rng.integers(-6, 7, (9, 5, 5, 2)) / 64
    vectors[4, 5, 4] = 3, 1  # the one block that is fast enough to be picked
    vectors = np.rint(vectors * 32) / 32
    edges = rng.integers(0, 255, (9, 12, 14, 4), np.uint8)
    plain = describe_tubes(clip(vectors, edges), [layout], 1)
    flipped = clip(vectors[:, :, ::-1] * [-1, 1], edges[:, :, ::-1][..., [0, 3, 2, 1]])
    mirrored = describe_tubes(flipped, [layout], 1)
    expected = plain.descriptors[0] @ layout.mirror()
    np.testing.assert_allclose(mirrored.descriptors[0], expected, atol=1e-5)
    np.testing.assert_allclose(mirrored.places, plain.places * [-1, 1, -1, 1, 1], atol=1e-5)


@pytest.fixture(scope="module")
def vocabulary():
    rng = np.random.default_rng(0)
    descriptors = (rng.normal(size=(4000, 40)) @ rng.normal(size=(40, 180))).astype(np.float32)
    places = rng.normal(size=(4000, 5)).astype(np.float32)
    return (
        Vocabulary.learn(LAYOUTS[0], descriptors, places, 100, rng),
        descriptors[:301],
        places[:301],
    )


def test_fisher_vectors_follow_their_definition(cpu_target, vocabulary):
    model, descriptors, places = vocabulary
    points = np.c_[descriptors @ model.basis - model.offset, places][:, np.newaxis]
    means = np.r_[model.means, model.means * model.parity]
    deviations, weights = np.tile(np.sqrt(model.variances), (2, 1)), np.tile(model.weights, 2)
    shares = softmax(norm.logpdf(points, means, deviations).sum(2) + np.log(weights), axis=1)
    z = (points - means) / deviations
    vector = np.einsum("nk,nkmd->kmd", shares, np.stack([z, (z * z - 1) / 2**0.5], axis=2))
    vector /= np.sqrt(weights)[:, None, None]
    vector = np.sign(vector) * np.sqrt(abs(vector) / abs(vector).sum())
    vector[32:, 0] *= model.parity
    expected = np.r_[vector[:32] + vector[32:], vector[:32] - vector[32:]].ravel() / 2**0.5
    assert np.concatenate(model.encode(descriptors, places)) @ expected == pytest.approx(
        1, abs=2e-3
    )


def test_mirroring_keeps_the_even_half_and_negates_the_odd(vocabulary):
    model, descriptors, places = vocabulary
    even, odd = model.encode(descriptors, places)
    flipped = (descriptors @ LAYOUTS[0].mirror()).astype(np.float32)
    mirrored = model.encode(flipped, places * np.float32([-1, 1, -1, 1, 1]))
    assert np.linalg.norm(odd) > 0.3
    np.testing.assert_allclose(mirrored, [even, -odd], atol=1e-3)


@pytest.mark.parametrize(
    ("amounts", "repeats"),
    [
        ([5, 0, 5, 0.1, 5, 0, 5], [1, 3, 5]),
        ([0, 0, 6, 0, 0, 6, 0], [0, 1, 3, 4, 6]),
        ([5, 0, 0, 0, 0, 0, 5], [1, 2, 3, 4, 5]),
        ([5, 5, *[0] * 10, 5, 5], []),
        ([0, 0, 0], []),
        ([0], []),
    ],
)
def test_repeated_frames_are_told_from_pauses(amounts, repeats):
    vectors = np.float32(amounts).reshape(-1, 1, 1, 1) * np.ones((2, 2, 2), np.float32)
    assert np.flatnonzero(find_repeats(vectors)).tolist() == repeats
