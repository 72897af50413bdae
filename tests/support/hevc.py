"""Clips with known motion, and decoders and formulas that owe nothing to our encoder."""

import io
import os
import shutil
import subprocess
from itertools import pairwise

import av
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from kinetrace import _core
from kinetrace.hevc import EncoderSettings

# H.265's luma interpolation filters, by quarter-pixel phase.
TAPS = (
    (0, 0, 0, 64, 0, 0, 0, 0),
    (-1, 4, -10, 58, 17, -5, 1, 0),
    (-1, 4, -11, 40, 40, -11, 4, -1),
    (0, 1, -5, 17, 58, -10, 4, -1),
)


def tool(*names):
    for name in names:
        if found := shutil.which(name):
            return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return None


def texture(height, width, seed=0):
    rng = np.random.default_rng(seed)
    layers = sum(gaussian_filter(rng.normal(size=(height, width)), s) * s for s in (1.5, 4, 10))
    return np.clip(128 + 70 * layers, 0, 255).astype(np.uint8)


def pan(dx, dy, frames=5, height=128, width=192):
    """A scene whose content moves by (dx, dy) whole pixels a frame."""
    margin = frames * max(abs(dx), abs(dy))
    scene = texture(height + 2 * margin, width + 2 * margin)
    return np.stack(
        [scene[margin - t * dy :, margin - t * dx :][:height, :width] for t in range(frames)]
    )


def busy(height=136, width=200, frames=5):
    """A pan with a patch that moves whole pixels, one that moves fractions, and one that flashes,
    so that P frames have every depth and mode."""
    rng = np.random.default_rng(1)
    video = pan(2, -1, frames, max(height, 136), max(width, 200))
    patch, fine = texture(37, 45, seed=2), texture(200, 200, seed=3)
    for t, frame in enumerate(video):
        frame[9 + 3 * t :, 50 - 5 * t :][:37, :45] = patch
        frame[75:115, 100:140] = fine[t::4, 3 * t :: 4][:40, :40]
        frame[80:112, 20:60] = texture(32, 40, seed=10 + t) // 4 + 150 * (t % 2)
        frame[20:50, 150:190] = np.clip(frame[20:50, 150:190] + rng.normal(0, 6, (30, 40)), 0, 255)
    return video[:, :height, :width]


def run_encoder(video, *, extra=(), instrumented=True, **settings):
    """The core encoder's bitstream, per-frame results, predictions and reconstructions."""
    chosen = EncoderSettings(**settings)
    options = [*chosen.options(25), *extra]
    encoder = _core.HevcEncoder(*video.shape[1:], chosen.preset, options, instrumented)
    stream, frames, predictions, reconstructions = encoder.headers(), [], [], []
    for pixels in video:
        frame, data = encoder.encode(pixels)
        stream += data
        frames.append(frame)
        predictions.append(encoder.prediction())
        reconstructions.append(encoder.reconstruction())
    return stream, frames, np.array(predictions), np.array(reconstructions)


def decode_with_ffmpeg(stream):
    with av.open(io.BytesIO(stream), format="hevc") as container:
        planes = [frame.planes[0] for frame in container.decode(video=0)]
        return np.array(
            [
                np.frombuffer(p, np.uint8).reshape(-1, p.line_size)[: p.height, : p.width]
                for p in planes
            ]
        )


def decode_with_libde265(stream, shape, folder):
    (folder / "in.hevc").write_bytes(stream)
    command = [tool("libde265-dec265", "dec265"), "-q", "-o", "out.yuv", "in.hevc"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return np.fromfile(folder / "out.yuv", np.uint8).reshape(shape)


def slices(stream):
    """Each slice's NAL unit, without its start code."""
    return [unit for unit in nal_units(stream) if unit[0] >> 1 < 32]


def per_pixel(blocks, shape):
    return blocks.repeat(8, axis=0).repeat(8, axis=1)[: shape[0], : shape[1]]


def compensate(reference, vectors):
    """The standard's prediction of each 8x8 block from the motion of its content."""
    height, width = reference.shape
    out = np.zeros((len(vectors) * 8, vectors.shape[1] * 8), np.int64)
    for row, column in np.ndindex(vectors.shape[:2]):
        (dx, x_phase), (dy, y_phase) = (divmod(round(-4 * v), 4) for v in vectors[row, column])
        ys = np.clip(row * 8 + dy + np.arange(-3, 12), 0, height - 1)
        xs = np.clip(column * 8 + dx + np.arange(-3, 12), 0, width - 1)
        window = reference[np.ix_(ys, xs)].astype(np.int64)
        across = sum(tap * window[:, i : i + 8] for i, tap in enumerate(TAPS[x_phase]))
        down = sum(tap * across[i : i + 8] for i, tap in enumerate(TAPS[y_phase]))
        out[row * 8 :, column * 8 :][:8, :8] = ((down >> 6) + 32) >> 6
    return np.clip(out, 0, 255)[:height, :width]


def tiles(array, size):
    return [
        array[y : y + size, x : x + size]
        for y in range(0, array.shape[0], size)
        for x in range(0, array.shape[1], size)
    ]


def unit_corners(depth):
    """True at the first block of each coding unit."""
    rows, columns = np.indices(depth.shape)
    span = 8 >> depth.astype(int)
    return (rows % span == 0) & (columns % span == 0)


def moments(measures):
    return {
        f"{name}_{kind}": function(values)
        for name, values in measures.items()
        for kind, function in (("mean", np.mean), ("std", np.std))
    }


def error_variables(source, prediction, decoded):
    errors = tiles(source.astype(int) - prediction, 64)
    rows, columns = (np.array([abs(np.diff(e, axis=a)).sum() for e in errors]) for a in (0, 1))
    distortion = [(d**2).sum() for d in tiles(source.astype(int) - decoded, 64)]
    ratio = (rows + 1) / (columns + 1)
    return moments(
        {"row_sad": rows, "column_sad": columns, "sad_ratio": ratio, "distortion": distortion}
    )


def map_variables(features, t):
    """The variables that follow from the block map, for presets with one vector a unit."""
    corners, depth = unit_corners(features.depth[t]), features.depth[t]

    def count(chosen):
        return np.array([tile.sum() for tile in tiles(corners & chosen, 8)])

    units = count(True)
    variables = moments(
        {
            "cu_count": units,
            "intra_share": count(features.intra[t]) / units,
            "skip_share": count(features.skip[t]) / units,
            **{f"depth{d}_cus": count(depth == d) for d in range(4)},
        }
    )
    variables["max_depth"] = depth.max()
    vectors = 4 * features.motion.vectors[t][corners & features.motion.valid[t]].astype(float)
    for axis, values in zip(("mvx", "mvy"), vectors.T, strict=True):
        total = max(len(values), 1)
        variables[f"{axis}_variance"] = values.var() if len(values) else 0
        variables[f"{axis}_zero"] = (values == 0).sum() / total
        for side, size in (("neg", -values), ("pos", values)):
            variables[f"{axis}_{side}_over_64"] = (size > 64).sum() / total
            for low, high in pairwise((0, 1, 2, 4, 8, 16, 32, 64)):
                label = f"{low + 1}_{high}" if high > 2 else high
                variables[f"{axis}_{side}_{label}"] = ((low < size) & (size <= high)).sum() / total
    return variables


def parse(stream, **settings):
    """The frames that our parser finds in an undamaged stream."""
    parser = _core.HevcParser(**settings)
    frames = parser.push(stream, 0, 0) + parser.flush()
    assert parser.lost == []
    assert [frame["damage"] for frame in frames] == [None] * len(frames)
    return frames


def nal_units(stream):
    """Each NAL unit, without its start code."""
    return [unit.rstrip(b"\0") for unit in stream.split(b"\0\0\1")[1:]]
