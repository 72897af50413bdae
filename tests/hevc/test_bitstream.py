"""The stream is real HEVC, and neither observing the encoder nor speeding it up changes it."""

import io
import subprocess

import av
import numpy as np
import pytest

from kinetrace import _core
from kinetrace.hevc import DEFAULT_PRESET, PRESETS, EncoderSettings, encode_features
from support.hevc import (
    busy,
    decode_with_ffmpeg,
    decode_with_libde265,
    run_encoder,
    slices,
    texture,
    tool,
)

SIZES = [(136, 200), (128, 128), (67, 131), (33, 90), (70, 9), (1, 1)]


def encoded(video, **settings):
    file = io.BytesIO()
    features = encode_features(video, bitstream=file, **settings)
    return features, file.getvalue()


@pytest.mark.parametrize("decoder", ["ffmpeg", "libde265"])
@pytest.mark.parametrize(
    ("size", "preset"), [*((size, DEFAULT_PRESET) for size in SIZES), ((136, 200), "slower")]
)
def test_decoders_give_the_encoders_reconstruction(decoder, size, preset, tmp_path):
    video = busy(*size)
    _, stream = encoded(video, preset=preset)
    if decoder == "ffmpeg":
        decoded = decode_with_ffmpeg(stream)
    else:
        decoded = decode_with_libde265(stream, video.shape, tmp_path)
    np.testing.assert_array_equal(decoded, run_encoder(video, preset=preset)[3])
    assert abs(decoded.astype(int) - video).mean() < 3


@pytest.mark.parametrize("width", [40, 57, 64])
@pytest.mark.parametrize("dy", [-2, 2])
def test_a_picture_one_ctu_wide_is_predicted_from_its_corners_as_decoders_do(width, dy):
    scene = np.pad(texture(64, width), 16, mode="edge")
    video = np.stack([scene[16 - t * dy :, 16 + 2 * t :][:64, :width] for t in range(6)])
    stream, _, _, reconstructions = run_encoder(video)
    np.testing.assert_array_equal(decode_with_ffmpeg(stream), reconstructions)


@pytest.mark.parametrize("preset", PRESETS)
def test_instrumentation_changes_no_byte(preset):
    video = busy(frames=3)
    plain, frames, _, _ = run_encoder(video, preset=preset, instrumented=False)
    assert not frames[1]["valid"].any()
    assert encoded(video, preset=preset)[1] == plain


def mixed(height, width):
    """`busy`, with a faint band, where intra splits lose early, and a strip of black and white
    noise, whose residuals are the largest there are."""
    video = busy(height, width, frames=3).copy()
    video[:, height // 2 :, : width // 2] = video[:, height // 2 :, : width // 2] // 16 + 100
    video[:, :32, -40:] = 255 * np.random.default_rng(0).integers(2, size=(3, 32, 40))
    return video


@pytest.fixture(
    scope="module",
    params=[
        *(((136, 200), {"preset": preset}) for preset in PRESETS),
        *(((136, 200), {"qp": qp}) for qp in (0, 36, 51)),
        ((67, 131), {"preset": "ultrafast", "qp": 35, "search_range": 8}),
        ((1080, 72), {}),  # from this height on, x265 does not split flat blocks
    ],
    ids=str,
)
def stock(request, tmp_path_factory):
    """A video, settings, and the stream that the stock command writes for them."""
    size, settings = request.param
    x265 = tool("x265")
    version = subprocess.run([x265, "--version"], capture_output=True, text=True).stderr
    if "version 3.5" not in version:
        pytest.skip("the x265 on PATH is not release 3.5")
    video, folder = mixed(*size), tmp_path_factory.mktemp("stock")
    (folder / "in.yuv").write_bytes(video.tobytes())
    arguments = EncoderSettings(**settings).x265_arguments(size, 30)
    subprocess.run([x265, *arguments, "--input=in.yuv", "-o", "out.hevc"], cwd=folder, check=True)
    return video, settings, (folder / "out.hevc").read_bytes()


# x265's routines differ only between AVX-512, which is the last target, and the rest.
@pytest.mark.parametrize("cpu_target", _core.cpu_targets()[-2:], indirect=True)
def test_the_stock_command_writes_the_same_bytes(stock, cpu_target):
    video, settings, stream = stock
    assert encoded(video, fps=30, **settings)[1] == stream


@pytest.mark.parametrize(("qp", "preset"), [(0, "medium"), (22, DEFAULT_PRESET), (51, "slow")])
def test_counted_bits_are_the_slices_data(qp, preset):
    features, stream = encoded(busy(), qp=qp, preset=preset)
    columns = [features.names.index(f"{kind}_bits_mean") for kind in ("mvd", "other", "split")]
    counted = features.variables[:, columns].sum(axis=1) * 3 * 4
    units = slices(stream)
    np.testing.assert_array_equal(features.bits, [8 * len(unit) for unit in units])
    # What is not counted is 2 bytes of NAL header, the slice header and the coder's last bits.
    sizes = np.array([len(unit.replace(b"\0\0\3", b"\0\0")) for unit in units])
    uncounted = sizes - counted / 8
    assert ((uncounted > 3) & (uncounted < 10)).all(), uncounted


def test_the_stream_states_its_range_rate_and_frame_types():
    features, stream = encoded(busy(), fps=30000 / 1001, qp=30)
    with av.open(io.BytesIO(stream), format="hevc") as container:
        assert float(container.streams.video[0].guessed_rate) == pytest.approx(30000 / 1001)
        frames = list(container.decode(video=0))
    assert {frame.color_range for frame in frames} == {av.video.reformatter.ColorRange.JPEG}
    types = [av.video.frame.PictureType(frame.pict_type).name for frame in frames]
    assert types == list(features.frame_types) == list("IPPPP")
    assert list(features.qp) == [30] * 5
