import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace as kt
from kinetrace.drawing import draw_blocks, draw_frame, draw_growth, draw_mask, draw_motion
from kinetrace.drawing.pictures import DEPTH_COLORS, DIRECTION_COLORS

BLACK = np.zeros((64, 64), np.uint8)
GRID = np.zeros((8, 8), np.uint8)


def coloured(image):
    """The frame under a drawing is grey, so whatever has colour was drawn."""
    return np.ptp(np.asarray(image), axis=-1) > 10


def sliding_square(dx, dy):
    texture = np.random.default_rng(0).integers(150, 256, (8, 8)).repeat(3, 0).repeat(3, 1)
    frames = np.full((15, 128, 128), 40, np.uint8)
    for t, frame in enumerate(frames, -7):
        frame[52 + dy * t : 76 + dy * t, 52 + dx * t : 76 + dx * t] = texture
    return frames


def test_a_frame_is_drawn_as_it_is():
    rgb = np.random.default_rng(0).integers(256, size=(7, 5, 3), dtype=np.uint8)
    np.testing.assert_array_equal(draw_frame(rgb[::-1]), rgb[::-1])
    np.testing.assert_array_equal(draw_frame(rgb[..., 0]), rgb[..., [0, 0, 0]])
    assert draw_frame(rgb, scale=3).size == (15, 21)
    assert draw_frame(rgb)._repr_png_().startswith(b"\x89PNG")


def test_the_mask_covers_the_square_and_growth_its_leading_edge():
    frames = sliding_square(6, 0)
    square, edge = np.zeros((2, 128, 128), bool)
    square[52:76, 52:76] = edge[52:76, 70:76] = True
    np.testing.assert_array_equal(coloured(draw_mask(frames[7], kt.foreground(frames)[7])), square)
    growth = draw_growth(frames[7], kt.growth_patterns(frames)[6], scale=2)
    np.testing.assert_array_equal(coloured(growth), edge.repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(("turns", "step"), list(enumerate([(3, 0), (0, 3), (-3, 0), (0, -3)])))
def test_the_square_gets_the_colour_of_its_direction(turns, step):
    frames = sliding_square(*step)
    field = kt.estimate_motion(frames)
    image = draw_motion(frames[7], field.vectors[7], field.valid[7], scale=3)
    inside = np.asarray(image)[168:216, 168:216][coloured(image)[168:216, 168:216]]
    assert np.abs(np.median(inside, axis=0) - DIRECTION_COLORS[turns]).max() < 25
    assert not coloured(image)[:60].any()


@given(st.floats(0, 2 * np.pi), st.floats(3, 5))
def test_an_arrow_points_along_its_vector(angle, speed):
    vectors = np.zeros((8, 8, 2), np.float32)
    vectors[2, 5] = speed * np.cos(angle), speed * np.sin(angle)
    rows, columns = np.nonzero(coloured(draw_motion(BLACK, vectors, scale=4)))
    points = ((columns + 0.5) / 4 - 44 + 1j * ((rows + 0.5) / 4 - 20)) * np.exp(-1j * angle)
    assert np.ptp(points.real) == pytest.approx(3 * speed, abs=0.7)
    assert np.abs(points.imag[points.real < 0]).max() < 1
    assert 1.6 < np.abs(points.imag[points.real > 0]).max() < 2.5  # the head


@pytest.mark.parametrize("scale", [1, 3])
def test_arrows_are_cut_off_at_the_edges(scale):
    vectors = np.random.default_rng(0).normal(0, 4, (4, 4, 2))
    padded, inner = np.pad(vectors, [(2, 2), (2, 2), (0, 0)]), slice(16 * scale, 48 * scale)
    whole = np.asarray(draw_motion(BLACK, padded, scale=scale))[inner, inner]
    cut = np.asarray(draw_motion(BLACK[:32, :32], np.asfortranarray(vectors), scale=scale))
    np.testing.assert_array_equal(cut, whole)


def test_slow_and_invalid_blocks_get_no_arrow():
    vectors = np.full((8, 8, 2), 0.2, np.float32)
    vectors[:4] = np.nan
    assert not coloured(draw_motion(BLACK, vectors, np.isfinite(vectors[..., 0]))).any()
    assert np.isnan(vectors[:4]).all()


@given(st.integers(0, 999), st.integers(1, 150), st.integers(1, 150), st.sampled_from([1, 2, 3]))
def test_edges_lie_where_the_units_start(seed, height, width, scale):
    rng = np.random.default_rng(seed)
    depth, edges = np.zeros((24, 24), np.uint8), np.zeros((192 * scale, 192 * scale), bool)

    def split(y, x, level):
        side = 8 >> level
        if level < 3 and rng.random() < 0.6:
            for dy, dx in np.ndindex(2, 2):
                split(y + dy * side // 2, x + dx * side // 2, level + 1)
        else:
            depth[y : y + side, x : x + side] = level
            y, x, side = (8 * scale * n for n in (y, x, side))
            edges[y, x : x + side] = edges[y : y + side, x] = True

    for y, x in np.ndindex(3, 3):
        split(8 * y, 8 * x, 0)
    depth = depth[: -(-height // 8), : -(-width // 8)]
    frame = np.zeros((height, width), np.uint8)
    image = draw_blocks(frame, depth, skip=np.ones(depth.shape, bool), scale=scale)
    np.testing.assert_array_equal(coloured(image), edges[: height * scale, : width * scale])


def test_fills_tell_depth_intra_and_skip_apart():
    depth = np.array([[0, 1, 2, 3, 3, 3]], np.uint8)
    intra, skip = np.eye(6, dtype=bool)[4:, None]
    fills = np.asarray(draw_blocks(BLACK[:8, :48], depth, intra, skip))[4, 4::8].astype(int)
    assert len(np.unique(fills, axis=0)) == 6
    assert [np.argsort(f).tolist() for f in fills[:4]] == np.argsort(DEPTH_COLORS).tolist()
    assert fills[4].argmax() == 0
    assert np.ptp(fills[5]) == 0


def test_an_encoded_frame_of_an_odd_size():
    frames = sliding_square(3, 1)[:3, :101, :77]
    coded = kt.encode_features(frames)
    image = draw_blocks(frames[0], coded.depth[0], coded.intra[0], coded.skip[0])
    assert image.size == (77, 101)
    assert coloured(image).all()  # the first frame is all intra


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: draw_frame(BLACK / 255), kt.DtypeError, "uint8"),
        (lambda: draw_frame(np.stack([BLACK] * 2)), kt.InputError, r"\(H, W\)"),
        (lambda: draw_frame(BLACK, scale=0), kt.InputError, "scale"),
        (lambda: draw_frame(np.zeros((900, 900), np.uint8), scale=100), kt.InputError, "at most"),
        (lambda: draw_mask(BLACK, BLACK), kt.DtypeError, "mask must be an array of bool"),
        (lambda: draw_growth(BLACK, GRID > 0), kt.InputError, r"pattern .* \(64, 64\)"),
        (lambda: draw_blocks(BLACK, GRID + 4), kt.InputError, "from 0 to 3"),
        (lambda: draw_blocks(BLACK, GRID, GRID), kt.DtypeError, "intra"),
        (lambda: draw_motion(BLACK, np.zeros((5, 8, 8, 2))), kt.InputError, r"\(8, 8, 2\)"),
        (lambda: draw_motion(BLACK, np.full((8, 8, 2), np.inf)), kt.InputError, "finite"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
