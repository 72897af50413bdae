"""Features that outgrow memory or the cache, and clips that are long."""

import gc
import pickle
import tempfile

import numpy as np
import pytest

from kinetrace import OutputError, Recognizer, VideoError, evaluate
from kinetrace.extraction import batch
from kinetrace.measures import base
from kinetrace.measures.growth import GrowthMeter
from support.clips import moving_pattern, write_clip

SMALL = {"size": 64}


@pytest.fixture
def temp(tmp_path, monkeypatch):
    """The temporary folder, with room in memory for about two records."""
    monkeypatch.setattr(batch, "MAX_HELD_BYTES", 17_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def in_memory(collection):
    return evaluate(
        collection, Recognizer(settings=SMALL, whole=True, jobs=1, cache=False), folds=2
    ).predictions


@pytest.mark.parametrize(("cache", "entries"), [(False, 0), (True, 4)])
def test_each_clip_is_read_once_however_small_the_cache(
    collection, in_memory, temp, monkeypatch, opened, cache_dir, cache, entries
):
    monkeypatch.setenv("KINETRACE_CACHE_SIZE", "50kB")
    model = Recognizer(settings=SMALL, whole=True, jobs=1, cache=cache)
    assert evaluate(collection, model, folds=2).predictions == in_memory
    assert len(opened) == 16  # once for its fingerprint, and once for its features
    assert len(list(cache_dir.iterdir())) == entries
    gc.collect()
    assert not any(temp.iterdir())


def test_records_past_the_limit_leave_memory_and_survive_pickling(collection, temp, opened):
    videos = sorted(collection.glob("*/*"))
    records = Recognizer(settings=SMALL, whole=True, jobs=1, cache=False).extract(videos)
    assert ["vectors" in record.arrays for record in records] == [True] * 2 + [False] * 6
    copy = pickle.loads(pickle.dumps(records[-1]))
    vectors = copy.load("vectors")["vectors"]
    del copy
    np.testing.assert_array_equal(records[-1].load("vectors")["vectors"], vectors)
    assert len(opened) == 8


def test_with_no_room_anywhere_the_error_says_so(collection, temp, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(temp / "missing"))
    with pytest.raises(OutputError, match="TMPDIR"):
        Recognizer(settings=SMALL, jobs=1, cache=False).extract(sorted(collection.glob("*/*")))


@pytest.mark.parametrize("method", ["growth", "hevc+phases", "stream", "stream-variables"])
def test_a_second_evaluation_decodes_nothing(collection, opened, monkeypatch, method):
    monkeypatch.setattr("kinetrace.classifiers.forest.TREES", 5)
    monkeypatch.setattr("kinetrace.classifiers.forest._CALIBRATION_TREES", 5)
    model = Recognizer(method, settings={} if method == "stream-variables" else SMALL, jobs=1)
    cold = evaluate(collection, model, folds=2)
    assert opened
    opened.clear()
    assert evaluate(collection, model, folds=2).predictions == cold.predictions
    assert opened == []


def test_a_clip_over_the_limit_is_refused_at_its_start(tmp_path, monkeypatch, decoded):
    path = write_clip(tmp_path / "long.mp4", moving_pattern(400), fps=50)
    monkeypatch.setattr(base, "MAX_WORKING_BYTES", 210 * 48 * 64)
    assert len(GrowthMeter(None, 25, 20, 0.05)(path)["times"]) == 199
    decoded.clear()
    with pytest.raises(VideoError, match=r"too long.*scan"):
        GrowthMeter(None, None, 20, 0.05)(path)
    assert 0 < len(decoded) < 5
