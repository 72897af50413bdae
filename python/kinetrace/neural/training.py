"""The one loop that trains every network, with early stopping and resuming from the cache."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass, field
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
from kinetrace.neural.recipes import Plan
from kinetrace.neural.runtime import (
    Tensors,
    all_finite,
    clip_probabilities,
    from_bytes,
    seeded,
    snapshot,
    to_bytes,
    window_scores,
)
from kinetrace.neural.windows import LazyClip, training_window
from kinetrace.storage import FeatureCache

_SHARE = 0.15
_MOST = 0.35

_TENSORS, _NUMBERS = "run.safetensors", "run.json"

_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": partial(torch.optim.AdamW, weight_decay=0.05),
}
_WARM_UP = 0.15
_SMOOTHING = 0.1
_LEAST_PROBABILITY = 1e-7


def hold_out(labels: NDArray[np.intp], groups: NDArray[np.intp], seed: int) -> NDArray[np.bool_]:
    """Whole groups, to about 15% of the clips. Every class keeps at least half of its clips.

    None is held out if no group can be spared.
    """
    held = np.zeros(len(labels), np.bool_)
    spare = np.bincount(labels) // 2
    for group in np.random.default_rng(seed).permutation(np.unique(groups)):
        members = groups == group
        counts = np.bincount(labels[members], minlength=len(spare))
        if (counts <= spare).all() and (held | members).mean() <= _MOST:
            held |= members
            spare -= counts
            if held.mean() >= _SHARE:
                break
    return held


@dataclass
class History:
    """How training has gone. Epochs count from 1."""

    validation_clips: int
    epochs_run: int = 0
    best_epoch: int = 0
    losses: list[float] = field(default_factory=list)
    """The mean validation loss after each epoch."""
    bar: float = math.inf
    """An epoch with a loss below this becomes the best."""

    def add(self, losses: NDArray[np.float64], plan: Plan) -> None:
        """Note an epoch, given each validation clip's loss.

        The lowest loss on a few clips is mostly luck. So the default recipe prefers a later epoch
        unless it is over two standard errors worse than the lowest.
        """
        self.epochs_run += 1
        if not len(losses):
            self.best_epoch = self.epochs_run
            return
        loss = float(losses.mean())
        if loss < self.bar:
            self.best_epoch = self.epochs_run
        unjudged = _unjudged_epochs(plan)
        if self.epochs_run > unjudged and loss < min(self.losses[unjudged:], default=math.inf):
            error = float(losses.std()) / math.sqrt(len(losses))
            self.bar = loss if plan.as_paper else loss + 2 * error
        self.losses.append(loss)

    def finished(self, plan: Plan) -> bool:
        stale = plan.patience is not None and self.epochs_run - self.best_epoch >= plan.patience
        return stale or self.epochs_run >= plan.epochs


def _unjudged_epochs(plan: Plan) -> int:
    """The default recipe's loss swings while its rate is high, so its first half sets no bar."""
    return 0 if plan.as_paper else plan.epochs // 2


@dataclass
class Run:
    """Random choices are seeded afresh each epoch, so they have no state to keep."""

    module: nn.Module
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    history: History
    best: Tensors
    """The weights after the best epoch so far."""

    def save(self, cache: FeatureCache, key: str) -> None:
        parts = {"now": self.module.state_dict(), "best": self.best}
        parts |= {
            str(index): state for index, state in self.optimiser.state_dict()["state"].items()
        }
        tensors = {
            f"{owner}/{name}": t for owner, part in parts.items() for name, t in part.items()
        }
        numbers = json.dumps({"history": asdict(self.history), "scaler": self.scaler.state_dict()})
        cache.put(
            key,
            {
                _TENSORS: to_bytes(snapshot(tensors)),
                _NUMBERS: np.frombuffer(numbers.encode(), np.uint8),
            },
        )

    def resume(self, cache: FeatureCache, key: str) -> None:
        """Take up what `save` left, if it is there and whole."""
        if (arrays := cache.get(key, [_TENSORS, _NUMBERS])) is None:
            return
        parts: dict[str, Tensors] = {"best": {}}
        for path, tensor in from_bytes(arrays[_TENSORS]).items():
            owner, _, name = path.partition("/")
            parts.setdefault(owner, {})[name] = tensor
        numbers = json.loads(arrays[_NUMBERS].tobytes())
        self.module.load_state_dict(parts.pop("now"))
        self.best = parts.pop("best")
        state = {int(index): part for index, part in parts.items()}
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": state})
        self.scaler.load_state_dict(numbers["scaler"])
        self.history = History(**numbers["history"])


@dataclass(frozen=True, eq=False)
class Examples:
    clips: Sequence[LazyClip]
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
        losses = _losses(run.module.eval(), plan, validation)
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
    return run.module.eval(), run.history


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
