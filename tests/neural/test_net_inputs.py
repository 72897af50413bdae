"""What the networks are fed: shrunk masks, windows, and clips read from disk."""

import gc
import tempfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace import InputError, Recognizer, VideoError
from kinetrace.features.sequences import GrowthSequence, PhaseSequence, RgbSequence
from kinetrace.measures.growth import GrowthFramesMeter
from kinetrace.neural.architectures.convlstm import Recurrence
from kinetrace.neural.windows import covering_windows, training_window
from kinetrace.video import write_video
from support.ordered_clips import ordered_clips, small

VIDEOS, LABELS, GROUPS = ordered_clips(2)


def clips(features, videos):
    return features.inputs(features.records(videos, jobs=1, cache=True, cluster=None))


@given(st.integers(1, 300), st.integers(1, 300), st.data())
def test_one_pixel_survives_shrinking_in_its_place(height, width, data):
    y, x = (data.draw(st.integers(0, size - 1)) for size in (height, width))
    frames = np.zeros((2, height, width), np.uint8)
    frames[1, y, x] = 255
    packed = GrowthFramesMeter(None, None, 30, 0, 64)(frames)["packed_patterns"]
    _, rows, columns = np.unpackbits(packed, axis=-1).nonzero()
    assert len(rows)
    for cells, pixel, size in ((rows, y, height), (columns, x, width)):
        assert np.abs((cells + 0.5) / 64 - (pixel + 0.5) / size).max() <= 1 / 64 + 1 / size


def test_growth_steps_are_the_pooled_patterns():
    [clip] = clips(GrowthSequence(size=None, side=32), VIDEOS[:1])
    expected = kinetrace.growth_patterns(VIDEOS[0]).reshape(-1, 1, 32, 2, 32, 2).any(axis=(3, 5))
    assert expected.any()
    np.testing.assert_array_equal(clip.read(), 255 * expected)


def test_phases_point_the_way_things_move_in_a_frame_of_any_shape():
    down, up = clips(PhaseSequence(size=64), [VIDEOS[0], VIDEOS[1][:, :, 8:]])
    for clip, phase in ((down, np.pi / 2), (up, -np.pi / 2)):
        steps = clip.read()
        assert steps.shape[1:] == (8 * 11,)
        assert np.median(steps[steps != 0]) == pytest.approx(phase, abs=0.1)


@given(st.integers(1, 400), st.integers(2, 80))
def test_windows_cover_a_clip_of_any_length(length, frames):
    steps = np.arange(length)
    windows = list(covering_windows(steps, frames))
    assert set(np.concatenate(windows)) == set(steps)
    assert {len(window) for window in windows} == {min(length, frames)}
    window = training_window(steps, frames, np.random.default_rng(length), augment=True)
    assert 0 < len(window) <= frames
    assert (np.diff(window) == 1).all()


def test_the_convolutional_lstm_on_one_pixel_is_torchs_lstm():
    torch.manual_seed(0)
    ours, theirs, steps = Recurrence(3), torch.nn.LSTM(12, 3), torch.randn(6, 2, 12)
    order = torch.arange(12).view(4, 3)[[0, 1, 3, 2]].flatten()
    with torch.no_grad():
        theirs.weight_ih_l0.copy_(torch.eye(12)[order])
        theirs.weight_hh_l0.copy_(ours.gates.weight[order, :, 1, 1])
        theirs.bias_ih_l0.zero_()
        theirs.bias_hh_l0.zero_()[3:6] = 1
        states = torch.stack(list(ours(steps[..., None, None])))
        torch.testing.assert_close(states[..., 0, 0], theirs(steps)[0])


def test_the_lstms_share_the_forests_cache_entries(cache_dir):
    Recognizer("hevc", settings={"size": 64}).extract(VIDEOS)
    entries = set(cache_dir.iterdir())
    for method in ("hevc:lstm", "phases:lstm"):
        small(method, epochs=1).fit(VIDEOS, LABELS)
    assert set(cache_dir.iterdir()) == entries


def test_records_hold_no_frames_and_outlive_their_cache_entries(cache_dir):
    model = small("growth:c3d", epochs=1).fit(VIDEOS, LABELS)
    records, expected = model.extract(VIDEOS), model.predict_proba(VIDEOS)
    assert not any(record.arrays for record in records)
    gone, damaged, *_ = cache_dir.iterdir()
    assert gone.stat().st_size < 14 * 32 * 32 / 8 + 1000
    gone.unlink()
    damaged.write_bytes(damaged.read_bytes()[:200])
    np.testing.assert_array_equal(model.predict_proba(records), expected)
    assert gone.exists()


def test_a_video_that_changes_in_mid_run_is_not_cached_as_the_old_one(tmp_path, cache_dir):
    write_video(tmp_path / "clip.mp4", VIDEOS[0], fps=25)
    [clip] = clips(RgbSequence(), [tmp_path / "clip.mp4"])
    next(cache_dir.iterdir()).unlink()
    write_video(tmp_path / "clip.mp4", VIDEOS[1], fps=25)
    with pytest.raises(VideoError, match=r"clip\.mp4.* changed"):
        clip.read()


@pytest.mark.parametrize("cache", [False, "unwritable"])
def test_without_a_cache_clips_wait_in_a_private_folder(tmp_path, monkeypatch, cache_dir, cache):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "file").touch()
    model = small("rgb:c3d", epochs=1).set_params(cache=cache and tmp_path / "file" / "cache")
    records = model.extract(VIDEOS)
    model.fit(records, LABELS)
    [folder] = tmp_path.glob("kinetrace-*")
    assert folder.stat().st_mode & 0o077 == 0
    assert len(list(folder.iterdir())) == len(VIDEOS)
    del records
    gc.collect()
    assert not folder.exists()
    assert not list(cache_dir.iterdir())


def test_bad_clips_give_their_errors_and_foreign_records_are_refused():
    good, missing, short = small("rgb:c3d").extract([VIDEOS[0], "missing.mp4", VIDEOS[0][:1]])
    assert isinstance(missing, VideoError)
    assert "only one frame" in str(short)
    with pytest.raises(InputError, match="another method"):
        small("growth:c3d").fit([good, good], ["a", "b"])
