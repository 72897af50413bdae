"""The training loop: seeds, validation, the best epoch, and carrying on after an interruption."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.errors import InputError
from kinetrace.neural import training
from kinetrace.neural.recipes import Settings, make_plan
from kinetrace.neural.training import History, hold_out
from kinetrace.neural.windows import Layout
from support.ordered_clips import ordered_clips, small

DATA = ordered_clips(8)


def weights(model):
    return model.model_.classifier.to_arrays()["weights.safetensors"].tobytes()


def interrupt(model, after, data=DATA):
    done = iter(range(1, after + 1))

    def step():
        if next(done) == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(*data, progress=lambda stage, steps: step)


@pytest.fixture
def epochs(monkeypatch):
    """The clips that each epoch was given to learn from."""
    seen, run_epoch = [], training._run_epoch

    def watched(run, plan, taught, random):
        seen.append({clip.key for clip in taught.clips})
        run_epoch(run, plan, taught, random)

    monkeypatch.setattr(training, "_run_epoch", watched)
    return seen


def test_the_seed_decides_the_model_and_torch_is_left_as_it_was():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (
        weights(small("growth:convlstm", epochs=2).set_params(seed=seed).fit(*DATA))
        for seed in (3, 3, 4)
    )
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_how_many_clips_a_class_has_does_not_make_it_likelier(recipe):
    clip = DATA[0][0]
    settings = {"recipe": recipe, "epochs": 12, "batch_size": 20, "learning_rate": 0.02}
    model = small("hevc:lstm", **settings)
    records = model.extract([clip]) * 100
    model.fit(records, ["common"] * 90 + ["rare"] * 10, [0] * 100)
    np.testing.assert_allclose(model.predict_proba(records[:1]), 0.5, atol=0.12)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=2), st.integers(0, 9))
def test_validation_takes_whole_groups_and_leaves_every_class(clips, seed):
    labels, groups = np.array(clips).T
    held = hold_out(labels, groups, seed)
    assert not set(groups[held]) & set(groups[~held])
    assert set(labels[~held]) == set(labels)
    assert held.mean() <= 0.35


def test_validation_clips_are_never_learned_from(epochs):
    model = small("rgb:c3d", epochs=2).fit(*DATA)
    taught = [record.key in epochs[0] | epochs[1] for record in model.extract(DATA[0])]
    assert taught[::2] == taught[1::2]
    assert taught.count(False) == model.describe()["validation_clips"] == 4


def test_one_group_trains_without_validation():
    facts = small("rgb:c3d", epochs=3).fit(*DATA[:2], ["ann"] * 16).describe()
    assert (facts["validation_clips"], facts["epochs_run"], facts["best_epoch"]) == (0, 3, 3)


def test_it_stops_early_and_restores_the_best_weights():
    videos, labels, groups = DATA
    held = hold_out(np.arange(16) % 2, np.array(groups), seed=0)
    # With the validation labels swapped, learning makes the validation loss worse.
    labels = np.array([labels[index ^ swap] for index, swap in enumerate(held)])
    model = small("hevc:lstm", recipe="paper", patience=3, learning_rate=0.03)
    steps = []
    model.fit(videos, labels, groups, progress=lambda _, n: lambda: steps.append(n))
    history = model.model_.classifier.history
    assert history.epochs_run == history.best_epoch + 3 < 100
    assert steps == [100] * 100
    right = model.predict_proba(videos)[held, (labels == "up")[held].astype(int)]
    assert -np.log(right).mean() == pytest.approx(min(history.losses), abs=1e-5)
    assert history.losses[-1] > min(history.losses) + 0.01


@pytest.mark.parametrize(("recipe", "best", "last"), [("paper", 2, 4), ("default", 8, 10)])
def test_the_default_recipe_is_not_taken_in_by_a_lucky_epoch(recipe, best, last):
    plan = make_plan("c3d", Settings(recipe), Layout(8, (1, 32, 32)), 2, 16)
    plan, history = replace(plan, epochs=12, patience=2), History(4)
    for mean in [2, 0.5, 3, 3, 3, 2, 1, 1.1, 1.5, 1.5, 1, 1]:
        history.add(mean + np.array([-0.4, 0.4, -0.4, 0.4]), plan)
        if history.finished(plan):
            break
    assert (history.best_epoch, history.epochs_run) == (best, last)


@pytest.mark.parametrize(
    ("method", "recipe"),
    [("growth:convlstm", "default"), ("rgb:convlstm", "paper"), ("hevc:lstm", "paper")],
)
def test_an_interrupted_fit_carries_on_to_the_same_model(method, recipe, epochs, cache_dir):
    model = small(method, recipe=recipe, epochs=4, width=2)
    whole = weights(model.fit(*DATA)), model.model_.classifier.history
    entries = set(cache_dir.iterdir())
    assert len(entries) == len(DATA[0])
    interrupt(model, after=3)
    epochs.clear()
    assert (weights(model.fit(*DATA)), model.model_.classifier.history) == whole
    assert len(epochs) == 1
    assert set(cache_dir.iterdir()) == entries


def test_a_killed_fit_carries_on(epochs):
    code = (
        "import os; from support.ordered_clips import *\n"
        "kill = lambda: os.kill(os.getpid(), 9)\n"
        "small('growth:c3d', epochs=3).fit(*ordered_clips(8), progress=lambda *_: kill)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    killed = subprocess.run([sys.executable, "-c", code], env=environment)
    assert killed.returncode == -signal.SIGKILL
    resumed = small("growth:c3d", epochs=3).fit(*DATA)
    assert len(epochs) == 2
    assert weights(resumed) == weights(small("growth:c3d", epochs=3).fit(*DATA))


def test_only_the_same_run_is_resumed_and_only_from_a_whole_checkpoint(epochs, cache_dir):
    videos, labels, groups = DATA
    model = small("rgb:c3d", epochs=2)
    model.extract(videos)
    entries = set(cache_dir.iterdir())
    interrupt(model, after=1)
    [checkpoint] = set(cache_dir.iterdir()) - entries
    epochs.clear()
    model.fit(videos, labels[::-1], groups)
    model.fit([videos[0] // 2, *videos[1:]], labels, groups)
    small("rgb:c3d", epochs=2, learning_rate=0.1).fit(*DATA)
    small("rgb:c3d", epochs=2).set_params(seed=1).fit(*DATA)
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    model.fit(*DATA)
    assert len(epochs) == 5 * 2


def test_a_batch_too_large_for_memory_is_refused_in_one_line(monkeypatch):
    monkeypatch.setattr(training, "window_scores", lambda *_: torch.empty(1 << 58))
    with pytest.raises(InputError, match="out of memory: lower the setting batch_size"):
        small("rgb:c3d", epochs=1).fit(*DATA)
