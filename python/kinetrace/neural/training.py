"""The one loop that trains every network."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import compress

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from kinetrace._version import __version__
from kinetrace.errors import InputError
from kinetrace.neural.architectures import build
from kinetrace.neural.architectures.lstm import Lstm
from kinetrace.neural.inference import clip_probabilities, window_scores
from kinetrace.neural.recipes import Plan
from kinetrace.neural.resuming import Run
from kinetrace.neural.runtime import seeded
from kinetrace.neural.stopping import History, hold_out
from kinetrace.neural.weights import all_finite, snapshot
from kinetrace.neural.windows import StoredClip, training_window
from kinetrace.storage import FeatureCache

_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": partial(torch.optim.AdamW, weight_decay=0.05),
}
_WARM_UP = 0.15
_SMOOTHING = 0.1
_LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False)
class Examples:
    clips: Sequence[StoredClip]
    labels: NDArray[np.intp]

    def where(self, chosen: NDArray[np.bool_]) -> "Examples":
        return Examples(list(compress(self.clips, chosen)), self.labels[chosen])


def train(
    plan: Plan,
    examples: Examples,
    groups: NDArray[np.intp],
    *,
    name: str,
    seed: int,
    device: torch.device,
    cache: FeatureCache | None,
    epoch_done: Callable[[], object],
) -> tuple[nn.Module, History]:
    """The network as it was after its best epoch. `name` tells apart uses of the same clips."""
    held = hold_out(examples.labels, groups, seed) & (plan.patience is not None)
    taught, validation = examples.where(~held), examples.where(held)
    run = _new_run(plan, taught, len(validation.clips), seed, device)
    content = [[clip.key for clip in examples.clips], examples.labels.tolist(), held.tolist()]
    identity = [__version__, name, astuple(plan), seed, device.type, content]
    key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    if cache:
        run.resume(cache, key)
    for _ in range(run.history.epochs_run):
        epoch_done()

    while not run.history.finished(plan):
        random = np.random.default_rng([seed, run.history.epochs_run])
        with seeded(int(random.integers(2**63)), device):
            _run_epoch(run, plan, taught, random)
        losses = _losses(run.module, plan, validation)
        if not (all_finite(run.module.state_dict()) and np.isfinite(losses).all()):
            raise InputError("training diverged: lower the setting learning_rate")
        run.history.add(losses, plan)
        if validation.clips and run.history.best_epoch == run.history.epochs_run:
            run.best = snapshot(run.module.state_dict())
        if cache and not run.history.finished(plan):
            run.save(cache, key)
        epoch_done()

    for _ in range(run.history.epochs_run, plan.epochs):
        epoch_done()
    if run.best:
        run.module.load_state_dict(run.best)
    run.module.zero_grad()
    if cache:
        cache.remove(key)
    return run.module, run.history


def _new_run(plan: Plan, taught: Examples, held: int, seed: int, device: torch.device) -> Run:
    with seeded(seed, device):
        module = build(plan)
    if isinstance(module, Lstm):
        module.standardise_on(clip.read() for clip in taught.clips)
    module.to(device)
    optimiser = _OPTIMISERS[plan.optimiser](module.parameters(), lr=plan.learning_rate)
    scaler = torch.amp.GradScaler(device.type, init_scale=1024, enabled=device.type == "cuda")
    return Run(module, optimiser, scaler, History(held), {})


def _run_epoch(run: Run, plan: Plan, taught: Examples, random: np.random.Generator) -> None:
    # The few clips that do not fill a last batch sit out, and are others each epoch.
    count = max(1, len(taught.clips) // plan.batch_size)
    batches = random.permutation(len(taught.clips))[: count * plan.batch_size].reshape(count, -1)
    priors = np.bincount(taught.labels) / len(taught.labels)
    run.module.train()
    for step, batch in enumerate(batches, start=run.history.epochs_run * count):
        windows = [
            training_window(taught.clips[i].read(), plan.layout.frames, random, not plan.as_paper)
            for i in batch
        ]
        scores = window_scores(run.module, windows, plan.layout)
        loss = _adjusted_loss(
            scores, taught.labels[batch], priors, 0 if plan.as_paper else _SMOOTHING
        )
        run.optimiser.zero_grad()
        torch.autograd.backward(run.scaler.scale(loss))
        if not plan.as_paper:
            run.scaler.unscale_(run.optimiser)
            nn.utils.clip_grad_norm_(run.module.parameters(), 1)
            share = _one_cycle((step + 0.5) / (plan.epochs * count))
            run.optimiser.param_groups[0]["lr"] = plan.learning_rate * share
        run.scaler.step(run.optimiser)
        run.scaler.update()


def _adjusted_loss(
    scores: torch.Tensor, labels: NDArray[np.intp], priors: NDArray[np.float64], smoothing: float
) -> torch.Tensor:
    """Cross-entropy with logit adjustment. Each class's share of the clips is added here, so the
    network need not learn it, and its own scores take the classes to be equally likely.

    Labels are smoothed towards those shares. Even smoothing would favour a rare class everywhere.
    """
    targets = np.tile(smoothing * priors, (len(labels), 1))
    targets[np.arange(len(labels)), labels] += 1 - smoothing
    adjusted = scores + scores.new_tensor(np.log(priors))
    return nn.functional.cross_entropy(adjusted, scores.new_tensor(targets))


def _one_cycle(done: float) -> float:
    """The share of the full rate when `done` of the training has passed."""
    if done < _WARM_UP:
        return done / _WARM_UP
    return (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2


def _losses(module: nn.Module, plan: Plan, examples: Examples) -> NDArray[np.float64]:
    """Each clip's loss, scaled so that every class counts equally in their mean."""
    probabilities = clip_probabilities(module, examples.clips, plan)
    right = probabilities[np.arange(len(probabilities)), examples.labels]
    counts = np.bincount(examples.labels)
    weights = len(right) / (np.count_nonzero(counts) * counts[examples.labels])
    return np.asarray(-weights * np.log(np.maximum(right, _LEAST_PROBABILITY)))
