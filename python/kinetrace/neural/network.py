"""A trained network, as a `Recognizer` holds it. Importing this loads torch."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from torch import nn

from kinetrace.checks import check_integer
from kinetrace.errors import ModelError
from kinetrace.neural import weights
from kinetrace.neural.architectures import outline, parameter_count
from kinetrace.neural.inference import clip_probabilities
from kinetrace.neural.recipes import Plan, Settings, make_plan
from kinetrace.neural.runtime import choose_device, running
from kinetrace.neural.stopping import History
from kinetrace.neural.training import Examples, train
from kinetrace.neural.windows import Layout, StoredClip
from kinetrace.storage import Arrays, FeatureCache, checked_array

_WEIGHTS = "weights.safetensors"


@dataclass(frozen=True, eq=False)
class Network:
    plan: Plan
    module: nn.Module
    """On the CPU. Threads share it, so a GPU is given a copy."""
    history: History

    @staticmethod
    def check(plan: Plan) -> None:
        """Raise `InputError` if the network would be too large."""
        outline(plan)

    @classmethod
    def train(
        cls,
        plan: Plan,
        clips: Sequence[StoredClip],
        labels: NDArray[np.intp],
        groups: NDArray[np.intp],
        *,
        name: str,
        seed: int,
        jobs: int,
        device: str,
        cache: FeatureCache | None,
        epoch_done: Callable[[], object],
    ) -> Self:
        with running(jobs):
            module, history = train(
                plan,
                Examples(clips, labels),
                groups,
                name=name,
                seed=seed,
                device=choose_device(device),
                cache=cache,
                epoch_done=epoch_done,
            )
        return cls(plan, module.cpu(), history)

    def probabilities(
        self, clips: Sequence[StoredClip], *, jobs: int, device: str
    ) -> NDArray[np.float64]:
        chosen = choose_device(device)
        with running(jobs):
            module = self.module if chosen.type == "cpu" else deepcopy(self.module).to(chosen)
            scores = clip_probabilities(module, clips, self.plan)
        if not np.isfinite(scores).all():
            raise ModelError("the model is damaged: its scores are not numbers")
        return scores

    def describe(self) -> dict[str, Any]:
        settings = self.plan.settings()
        return {
            "recipe": settings.pop("recipe"),
            "network_settings": settings,
            "parameters": parameter_count(self.module),
            "epochs_run": self.history.epochs_run,
            "best_epoch": self.history.best_epoch,
            "validation_clips": self.history.validation_clips,
        }

    def to_arrays(self) -> Arrays:
        with running(1):
            return {_WEIGHTS: weights.to_bytes(weights.snapshot(self.module.state_dict()))}

    @classmethod
    def restore(
        cls, network: str, header: Mapping[str, Any], arrays: Arrays, layout: Layout, classes: int
    ) -> Self:
        """From `describe` and `to_arrays`. Nothing is allocated but what the arrays hold."""
        settings = Settings(header["recipe"], **header["network_settings"])
        plan = make_plan(network, settings, layout, classes, clips=0)
        tensors = weights.from_bytes(checked_array(arrays, _WEIGHTS, np.uint8, None))
        counts = ("validation_clips", "epochs_run", "best_epoch")
        held, run, best = (check_integer(name, header[name], 0) for name in counts)
        with running(1):
            return cls(plan, weights.fill(outline(plan), tensors), History(held, run, best))
