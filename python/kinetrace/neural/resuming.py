"""The state of a training run, kept in the cache after each epoch."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import nn

from kinetrace.neural.stopping import History
from kinetrace.neural.weights import Tensors, from_bytes, snapshot, to_bytes
from kinetrace.storage import FeatureCache

_TENSORS, _NUMBERS = "run.safetensors", "run.json"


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
