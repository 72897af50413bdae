from itertools import product

import numpy as np
import pytest
from typer.testing import CliRunner

from kinetrace import InputError, Recognizer, VideoError, read_frames, stream_features
from kinetrace.cli.app import app
from kinetrace.features import StreamMotion, StreamVariables
from kinetrace.features.fields import FieldScaler, fill_gaps, restore_speed
from kinetrace.features.stream import StreamExtractor
from kinetrace.measures import base
from kinetrace.motion.movement import anything_moves
from kinetrace.synthetic import render_clip
from support.clips import write_clip
from support.hevc import pan, texture
from support.stored import PAN, encoding, write_pan

METHODS = list(product(["stream", "stream-variables"], ["libx264", "libx265"]))


@pytest.mark.parametrize(("method", "codec"), METHODS)
def test_each_method_learns_and_survives_saving(tmp_path, method, codec):
    pairs = [(action, figure) for figure in range(3) for action in ("run", "squat")]
    paths = [
        write_clip(
            tmp_path / f"{n}.mp4", render_clip(*pair, size=(96, 128), frames=16), **encoding(codec)
        )
        for n, pair in enumerate(pairs)
    ]
    labels, groups = map(list, zip(*pairs, strict=True))
    settings = {"size": 96} if method == "stream" else None
    model = Recognizer(method, settings=settings, jobs=1).fit(paths, labels, groups)
    assert model.predict(paths).tolist() == labels
    model.save(tmp_path / "model")
    loaded = Recognizer.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(paths), model.predict_proba(paths))
    with pytest.raises(InputError, match="array"):
        model.predict([read_frames(paths[0])])


@pytest.mark.parametrize(("method", "codec"), METHODS)
def test_extract_writes_the_whole_clips_and_names_the_damaged(tmp_path, method, codec):
    good = write_pan(tmp_path / "good.mkv", codec)
    cut = tmp_path / "cut.mkv"
    cut.write_bytes(good.read_bytes()[:-120])
    for kind in ("npz", "csv"):
        arguments = ["--features", method, "-o", str(tmp_path / "out"), "--format", kind]
        result = CliRunner().invoke(
            app, ["extract", str(good), str(cut), "--jobs", "1", *arguments]
        )
        assert result.exit_code == 3
        assert "cut.mkv: damaged or truncated" in result.stderr
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["good.csv", "good.csv.json", "good.npz"]
    arrays = np.load(tmp_path / "out/good.npz")
    table = np.loadtxt(tmp_path / "out/good.csv", delimiter=",", skiprows=1)
    assert np.isfinite(table).all()
    if method == "stream":
        assert arrays["vectors"].shape == (13, 12, 16, 2)
        np.testing.assert_allclose(np.median(table[:, 3:], axis=0), PAN, atol=0.2)
    else:
        assert arrays["variables"].shape == (14, 59)
        assert arrays["features"].shape == arrays["feature_names"].shape == (118,)


@pytest.mark.parametrize(("codec", "fps", "size"), [("mpeg4", 25, 48), ("libx264", 50, 192)])
def test_motion_is_brought_to_the_working_size_and_rate(tmp_path, codec, fps, size):
    path = write_pan(tmp_path / "a.mp4", codec, fps=fps)
    [export] = StreamMotion(size=size).export([path])
    np.testing.assert_allclose(export.arrays["elapsed"], 0.04)
    expected = np.multiply(PAN, size / 96 * fps / 25)
    for vectors in export.arrays["vectors"]:
        np.testing.assert_allclose(np.median(vectors, axis=(0, 1)), expected, rtol=0.05)


def test_pixels_are_decoded_only_where_the_vectors_leave_movement_in_doubt(tmp_path, monkeypatch):
    looks = []
    monkeypatch.setattr(base, "anything_moves", lambda f: looks.append(1) or anything_moves(f))
    noise = np.random.default_rng(0).normal(0, 4, (16, 96, 208))
    fading = texture(96, 208) * np.linspace(0.8, 0.7, 16).reshape(-1, 1, 1) + noise
    extractor = StreamExtractor(size=None, fps=25)
    for frames, moves, looked in (sliding_patch(16), True, 0), (fading.clip(0), False, 1):
        path = write_clip(tmp_path / "a.mp4", frames.astype(np.uint8), **encoding("libx264"))
        assert (extractor(path)["moves"], len(looks)) == (moves, looked)


def sliding_patch(frames):
    video = np.repeat(texture(96, 208)[np.newaxis], frames, axis=0)
    for time, frame in enumerate(video):
        frame[16:80, 8 + 4 * time :][:, :96] = texture(64, 96, seed=2)
    return video


@pytest.mark.parametrize(
    ("codec", "repeats"),
    [*product(["libx264", "libx265"], [1, 5 / 3, 2, 5, 8]), ("libx264", 3), ("mpeg2video", 2)],
)
@pytest.mark.parametrize("moving", ["camera", "patch"])
def test_repeated_frames_leave_the_speed_as_it_was(tmp_path, moving, codec, repeats):
    shown = (np.arange(25) / repeats + 1e-6).astype(int)
    pictures = sliding_patch(25) if moving == "patch" else pan(4, 0, 25, 96, 192)
    arguments = encoding(codec)
    arguments["options"]["g"] = "100"
    path = write_clip(tmp_path / "a.mkv", pictures[shown], **arguments)
    [export] = StreamMotion(size=None).export([path])
    vectors, times = export.arrays["vectors"], export.arrays["times"]
    columns = (56 + 4 * shown[np.rint(25 * times).astype(int)]) // 8  # the patch's centre
    steps = [np.median(v[4:8, c - 2 : c + 2, 0]) for v, c in zip(vectors, columns, strict=True)]
    assert sum(steps) == pytest.approx(4 * shown[-1], rel=0.15)
    speeds = steps / export.arrays["elapsed"]
    assert np.median(speeds) == pytest.approx(100 / repeats, rel=0.3)


@pytest.mark.parametrize(
    ("speeds", "restored"),
    [
        ([3, 3, -4, 5, 4, 0, 1, 1, 1], [3, 3, -4, 5, 4, 0, 1, 1, 1]),
        ([0, 0, -4, 0, 2, 0, 1, 0, 1], [-2, -2, -2, 2, 2, 1, 1, 1, 1]),
        ([0] * 9, [0] * 9),
    ],
)
def test_b_frames_take_their_anchors_speed_only_where_copies_are_common(speeds, restored):
    vectors = np.tile(np.float32(speeds).reshape(-1, 1, 1, 1), (1, 2, 2, 2))
    restore_speed(vectors, np.array([0, 3, 2, 4, 1, 7, 6, 8, 5]), np.arange(9) > 0)
    assert vectors[:, 0, 0, 0].tolist() == restored


def test_gaps_are_filled_from_what_is_near():
    vectors, valid = np.zeros((3, 8, 40, 2), np.float32), np.zeros((3, 8, 40), bool)
    vectors[1, :, :20], vectors[1, :, 20:], valid[1] = (1, 2), (-3, 0), True
    expected = vectors[1].copy()
    vectors[1, 2:4, 2:6], valid[1, 2:4, 2:6] = 0, False
    scale = FieldScaler((64, 320), (64, 320))
    weighted = np.empty((3, 3, 8, 40), np.float32)
    for frame in zip(vectors, valid, weighted, strict=True):
        scale(*frame)
    filled = fill_gaps(weighted)
    np.testing.assert_allclose(filled, [expected] * 3, atol=0.02)


def test_variable_rows_summarise_the_predicted_frames(tmp_path):
    path = write_pan(tmp_path / "a.mp4", "libx265", ":keyint=6")
    coded = stream_features(path)
    predicted = coded.variables[coded.frame_types != "I"]
    expected = np.r_[predicted.mean(axis=0), predicted.std(axis=0)]
    [row] = StreamVariables().transform([path])
    np.testing.assert_allclose(row, expected[~np.isnan(expected)], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("features", [StreamMotion, StreamVariables])
def test_a_file_without_predicted_frames_is_refused(tmp_path, features):
    path = write_pan(tmp_path / "a.mp4", "libx265", ":keyint=1", frames=3)
    with pytest.raises(VideoError, match="no predicted frames"):
        features().fit_transform([path])
