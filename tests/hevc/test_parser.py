"""The parser's units and vectors, against encoders' decisions and FFmpeg's pixels."""

import io
from itertools import product

import av
import numpy as np
import pytest

from kinetrace import _core
from support.hevc import busy, compensate, decode_with_ffmpeg, pan, parse, per_pixel, run_encoder
from support.hevc_random import Tools, random_stream
from support.hevc_x265 import INTRA, SKIP, TOOL_SETS, run_x265, run_x265_with_decisions

NAMES = np.array(_core.hevc_variable_names())
BITS = np.char.find(NAMES, "_bits_") >= 0
PIXELS = np.isin(np.arange(1, 68), range(24, 32))
MAPS = ("depth", "intra", "skip", "valid", "vectors")


def block_means(array, side):
    rows, columns = (size // side for size in array.shape[:2])
    return array.reshape(rows, side, columns, side, *array.shape[2:]).mean(axis=(1, 3))


@pytest.mark.parametrize(
    ("size", "settings"),
    [
        ((136, 200), {}),
        ((131, 189), {"preset": "veryslow", "qp": 30}),
        ((100, 70), {"preset": "slow", "qp": 0}),
        ((20, 9), {"preset": "ultrafast", "qp": 51}),
    ],
)
def test_our_encoders_frames_come_back_as_it_reported_them(size, settings):
    stream, encoded, *_ = run_encoder(busy(*size), **settings)
    for ours, theirs in zip(parse(stream), encoded, strict=True):
        assert (ours["height"], ours["width"]) == size
        for key in ("type", "qp", "bits", *MAPS):
            np.testing.assert_array_equal(ours[key], theirs[key], key)
        found, expected = ours["variables"], theirs["variables"]
        assert np.isnan(found[PIXELS]).all()
        np.testing.assert_array_equal(found[~PIXELS & ~BITS], expected[~PIXELS & ~BITS])
        np.testing.assert_allclose(found[BITS], expected[BITS], atol=0.01)


@pytest.mark.parametrize(
    ("ctu", "options"),
    [
        (64, "--bframes=3 --b-adapt=0 --ref=4 --rect --amp --max-merge=5 --limit-refs=0"),
        (32, "--bframes=7 --b-adapt=0 --ref=6 --rect --weightb"),
        (16, "--bframes=2 --b-adapt=0 --no-b-pyramid --ref=3 --amp --rect --keyint=6"),
    ],
)
def test_b_frames_and_several_references_are_as_x265_decided(ctu, options, tmp_path):
    stream, decisions = run_x265_with_decisions(busy(frames=10), options, tmp_path, ctu)
    frames = parse(stream)
    assert sorted(decisions) == [t for t, frame in enumerate(frames) if frame["type"] != "I"]
    assert sum(frame["type"] == "B" for frame in frames) >= 5
    for t, (mode, depth, vectors) in decisions.items():
        np.testing.assert_array_equal(frames[t]["depth"], depth[::2, ::2])
        np.testing.assert_array_equal(frames[t]["intra"], mode[::2, ::2] == INTRA)
        np.testing.assert_array_equal(frames[t]["skip"], mode[::2, ::2] == SKIP)
        np.testing.assert_allclose(frames[t]["vectors"], block_means(vectors, 2), atol=1e-5)


def test_a_pan_is_that_pan_in_every_predicted_frame(tmp_path):
    frames = parse(run_x265(pan(3, -2, 14), "--bframes=4 --b-adapt=0 --ref=4 --qp=22", tmp_path))
    assert {frame["type"] for frame in frames[1:]} == {"P", "B"}
    for frame in frames[1:]:
        errors = abs(frame["vectors"] - (3, -2)).max(axis=-1)
        assert (errors[2:-2, 2:-2] < 0.01).mean() > 0.9


@pytest.mark.parametrize("options", TOOL_SETS)
def test_every_tool_of_x265_parses_to_the_end_of_each_slice(options, tmp_path):
    stream = run_x265(busy(130, 138, 9), options, tmp_path)
    with av.open(io.BytesIO(stream), format="hevc") as container:
        decoded = [(" IPB"[f.pict_type], f.height, f.width) for f in container.decode(video=0)]
    assert len(decoded) == 9
    assert [(f["type"], f["height"], f["width"]) for f in parse(stream)] == decoded


@pytest.mark.parametrize(
    ("seed", "tools"),
    list(
        enumerate(
            [
                Tools(),
                Tools(tiles=True, log2_merge_level=3, poc_step=2),
                Tools(wavefronts=True, log2_merge_level=5),
                Tools(wavefronts=True, log2_min_cu=4, poc_step=40),
                Tools(tiles=True, log2_min_cu=4, log2_merge_level=4),
            ]
        )
    ),
)
def test_vectors_predict_ffmpegs_pixels_with_the_tools_that_x265_lacks(seed, tools):
    stream, pictures = random_stream(tools, seed=seed)
    decoded = decode_with_ffmpeg(stream)
    for t, (frame, picture) in enumerate(zip(parse(stream), pictures, strict=True)):
        for key in ("depth", "intra", "skip"):
            np.testing.assert_array_equal(frame[key], getattr(picture, key), key)
        explained = picture.intra | picture.mixed
        for earlier in {0, t - 2, t - 1} & set(range(t)):
            predicted = compensate(decoded[earlier], frame["vectors"] * (t - earlier))
            explained |= block_means(predicted != decoded[t], 8) == 0
        assert explained.all()


@pytest.mark.parametrize("orientation", list(product([False, True], repeat=3)))
@pytest.mark.parametrize("crop", [(0, 0, 0, 0), (2, 12, 14, 6)])
def test_blocks_are_means_over_the_cropped_and_turned_frame(orientation, crop):
    whole = parse(random_stream(Tools(log2_min_cu=4), 2)[0])[1]
    stream, (_, picture) = random_stream(Tools(log2_min_cu=4, crop=crop), 2)
    upright, turned = parse(stream)[1], parse(stream, orientation=orientation)[1]
    assert not picture.mixed.any()
    transpose, flip_x, flip_y = orientation

    def shown(blocks):
        pixels = per_pixel(blocks, (112, 160))[crop[2] : 112 - crop[3], crop[0] : 160 - crop[1]]
        pixels = pixels.swapaxes(0, 1) if transpose else pixels
        return pixels[:: -1 if flip_y else 1, :: -1 if flip_x else 1]

    def sums(pixels):
        for axis in (0, 1):
            pixels = np.add.reduceat(pixels * 1.0, range(0, pixels.shape[axis], 8), axis)
        return pixels

    assert (turned["height"], turned["width"]) == shown(whole["depth"]).shape
    for key in ("depth", "intra", "skip", "valid"):
        np.testing.assert_array_equal(turned[key], shown(whole[key])[::8, ::8], key)
    vectors = shown(whole["vectors"])[..., :: -1 if transpose else 1]
    vectors = vectors * (-1 if flip_x else 1, -1 if flip_y else 1)
    means = sums(vectors) / np.maximum(sums(shown(whole["valid"])), 1)[..., None]
    np.testing.assert_allclose(turned["vectors"], means * turned["valid"][..., None], atol=1e-4)
    if not any(crop):
        np.testing.assert_allclose(turned["variables"][:23], upright["variables"][:23])
