"""The variables, vectors and block map against known motion and independent computation."""

import io
import re
from pathlib import Path

import numpy as np
import pytest

from kinetrace.hevc import DEFAULT_PRESET, VARIABLE_NAMES, encode_features
from support.hevc import (
    busy,
    compensate,
    decode_with_ffmpeg,
    error_variables,
    map_variables,
    pan,
    per_pixel,
    run_encoder,
    texture,
    tiles,
    unit_corners,
)


def named(variables):
    return dict(zip(VARIABLE_NAMES, variables, strict=True))


def assert_variables(variables, expected):
    found = named(variables)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_the_manual_names_every_variable_in_order():
    assert len(set(VARIABLE_NAMES)) == 67
    page = (Path(__file__).parents[2] / "docs" / "coding-variables.md").read_text()
    documented = {}
    for line in page.splitlines():
        for number, name in re.findall(r"\| (\d+) `(\w+)`", line):
            documented[int(number)] = name
    assert documented == dict(enumerate(VARIABLE_NAMES, start=1))


@pytest.mark.parametrize("motion", [(0, 0), (3, 0), (0, -2), (-5, 4), (12, 7)])
def test_a_pan_gives_its_vector(motion):
    field = encode_features(pan(*motion)).motion
    assert not field.valid[0].any()
    inside = np.s_[1:, 2:-2, 2:-2]  # new content enters at the borders
    right = field.valid[inside] & (field.vectors[inside] == motion).all(axis=-1)
    assert right.mean(axis=(1, 2)).min() > 0.9


def test_a_pan_by_fractions_of_a_pixel_gives_its_vector():
    scene = texture(600, 600).astype(float)
    windows = [scene[2 * t :, 40 - 5 * t :][:512, :512] for t in range(4)]
    video = np.array(windows).reshape(4, 128, 4, 128, 4).mean(axis=(2, 4)).round().astype(np.uint8)
    vectors = encode_features(video).motion.vectors[1:]
    np.testing.assert_array_equal(np.median(vectors, axis=(1, 2)), [(1.25, -0.5)] * 3)


@pytest.mark.parametrize("preset", ["ultrafast", DEFAULT_PRESET, "slower"])
@pytest.mark.parametrize("size", [(136, 200), (67, 131), (33, 90)])
def test_coding_units_tile_each_frame(size, preset):
    features = encode_features(busy(*size), preset=preset)
    for t, depth in enumerate(features.depth):
        covered = np.zeros(depth.shape, int)
        for row, column in np.argwhere(unit_corners(depth)):
            span = 8 >> int(depth[row, column])
            unit = np.s_[row : row + span, column : column + span]
            covered[unit] += 1
            for blocks in (depth, features.intra[t], features.skip[t]):
                assert (blocks[unit] == blocks[row, column]).all()
        assert (covered == 1).all()
        counted = named(features.variables[t])["cu_count_mean"] * len(tiles(depth, 8))
        assert counted == pytest.approx(unit_corners(depth).sum())
    np.testing.assert_array_equal(features.motion.valid, ~features.intra)
    assert not features.motion.vectors[features.intra].any()
    assert not (features.intra & features.skip).any()


@pytest.mark.parametrize("video", [busy(), busy(67, 131), busy(33, 90), pan(-18, 9)])
def test_variables_follow_from_the_block_map_and_vectors(video):
    features = encode_features(video)
    for t, variables in enumerate(features.variables):
        assert_variables(variables, map_variables(features, t))


def test_errors_of_split_ctus_follow_from_the_decoded_reference():
    """Bands slide by whole pixels, so every CTU is split and none is intra. Only FFmpeg's frames
    and the public vectors go into the expected values."""
    scene = np.pad(texture(128, 192), ((0, 0), (8, 8)), mode="edge")
    speeds = np.repeat([1, -2, 0, 2, -1], [24, 16, 40, 24, 24])
    video = np.array(
        [[row[8 - t * dx :][:192] for row, dx in zip(scene, speeds, strict=True)] for t in range(2)]
    )
    file = io.BytesIO()
    features = encode_features(video, bitstream=file)
    decoded, vectors = decode_with_ffmpeg(file.getvalue()), features.motion.vectors[1]
    assert features.depth[1].all()
    assert not features.intra[1].any()
    assert (vectors[..., 0] == speeds[::8, None]).mean() > 0.9
    expected = error_variables(video[1], compensate(decoded[0], vectors), decoded[1])
    assert expected["row_sad_mean"] > 1000
    assert_variables(features.variables[1], expected)


@pytest.mark.parametrize("preset", ["ultrafast", DEFAULT_PRESET, "medium"])
def test_inter_prediction_is_the_standards(preset):
    stream, frames, predictions, _ = run_encoder(busy(), preset=preset)
    decoded = decode_with_ffmpeg(stream)
    assert set(np.unique([frame["depth"] for frame in frames[1:]])) >= {1, 2, 3}
    assert any((frame["vectors"] % 1).any() for frame in frames)
    for t in range(1, len(frames)):
        inter = per_pixel(frames[t]["valid"], decoded[t].shape)
        expected = compensate(decoded[t - 1], frames[t]["vectors"])
        np.testing.assert_array_equal(predictions[t][inter], expected[inter])


@pytest.mark.parametrize("preset", [DEFAULT_PRESET, "slower"])
def test_intra_and_two_part_predictions_are_the_decoders(preset):
    """Without deblocking, a decoded unit is its prediction plus whole quantiser steps. So the
    residual of the true prediction is nothing or about a step at least, never a little."""
    qp, video = 34, busy() // 2 + 64
    stream, frames, predictions, _ = run_encoder(
        video, qp=qp, preset=preset, extra=[("deblock", "false")]
    )
    residuals = decode_with_ffmpeg(stream).astype(int) - predictions
    exact_intra = 0
    for frame, residual in zip(frames, residuals, strict=True):
        for row, column in np.argwhere(unit_corners(frame["depth"])):
            size = 64 >> int(frame["depth"][row, column])
            norm = np.linalg.norm(residual[8 * row :, 8 * column :][:size, :size])
            assert norm == 0 or norm > 0.7 * 2 ** ((qp - 4) / 6)
            exact_intra += norm == 0 and frame["intra"][row, column]
    assert exact_intra > 5
    assert any(frame["intra"].any() for frame in frames[1:])


@pytest.mark.parametrize("size", [(136, 200), (67, 131), (33, 90), (70, 9), (1, 1)])
def test_error_variables_leave_the_padding_out(size):
    video = busy(*size)
    stream, frames, predictions, _ = run_encoder(video)
    for frame, *planes in zip(frames, video, predictions, decode_with_ffmpeg(stream), strict=True):
        assert_variables(frame["variables"], error_variables(*planes))


@pytest.mark.parametrize(("dx", "dy", "bypass_bits"), [(1, 0, 5), (3, -2, 14)])
def test_one_units_vector_difference_and_its_bits(dx, dy, bypass_bits):
    """A lone unit has no neighbour to predict its vector from, so the difference is the vector.
    Each axis that moves costs a sign and an Exp-Golomb code, besides flags of about a bit each."""
    first = run_encoder(texture(64, 64)[None])[3][0]
    moved = np.pad(first, 8, mode="edge")[8 - dy :, 8 - dx :][:64, :64]
    found = named(encode_features(np.array([texture(64, 64), moved])).variables[1])
    assert found["cu_count_mean"] == 1
    assert found["log_mvd_whole"] == pytest.approx(np.log2(1 + 4 * (abs(dx) + abs(dy))))
    assert found["log_mvd_split"] == 0
    assert bypass_bits + 1.5 < found["mvd_bits_mean"] < bypass_bits + 5.5
    assert 0 < found["split_bits_mean"] < 2


def test_a_still_flat_scene_is_skipped_whole():
    features = encode_features(np.full((3, 128, 128), 128, np.uint8))
    assert features.skip[1:].all()
    nonzero = {name for name, value in named(features.variables[2]).items() if value}
    assert nonzero == {
        *("cu_count_mean", "depth0_cus_mean", "skip_share_mean", "sad_ratio_mean"),
        *("other_bits_mean", "other_bits_std", "split_bits_mean", "split_bits_std"),
        *("mvx_zero", "mvy_zero"),
    }
