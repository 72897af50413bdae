"""An LSTM over one vector a frame."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from kinetrace.neural.architectures.layers import mean_over_time, valid_steps
from kinetrace.neural.recipes import Plan
from kinetrace.neural.windows import Steps

# Deviations from the mean. Half precision could not hold the largest values.
_REACH = 10


def build(plan: Plan) -> nn.Module:
    return Lstm(plan)


class Lstm(nn.Module):
    """The paper's scores come from the last state, and the default's from the mean of them all."""

    mean: Tensor
    scale: Tensor

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        [values] = plan.layout.step
        self.as_paper = plan.as_paper
        self.register_buffer("mean", torch.zeros(values))
        self.register_buffer("scale", torch.ones(values))
        self.lstm = nn.LSTM(values, plan.width, batch_first=True)
        self.scores = nn.Sequential(
            nn.Dropout(plan.dropout[0]), nn.Linear(plan.width, plan.classes)
        )

    def standardise_on(self, clips: Iterable[Steps]) -> None:
        """Take each value's mean and deviation from the training clips."""
        count, sums = 0, np.zeros((2, len(self.mean)))
        for steps in clips:
            values = steps.astype(np.float64)
            count += len(values)
            sums += values.sum(axis=0), np.square(values).sum(axis=0)
        mean, squares = sums / count
        deviation = np.sqrt(np.maximum(squares - mean**2, 0))
        varies = deviation > 1e-6 * (1 + np.abs(mean))
        self.mean.copy_(torch.from_numpy(mean))
        self.scale.copy_(torch.from_numpy(varies / np.where(varies, deviation, 1)))

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        vectors = (vectors[:, : int(lengths.max())] - self.mean) * self.scale
        states, _ = self.lstm(vectors.clamp(-_REACH, _REACH))
        if self.as_paper:
            summary = states[torch.arange(len(states), device=states.device), lengths - 1]
        else:
            summary = mean_over_time(states, valid_steps(lengths, states.shape[1]))
        scores: Tensor = self.scores(summary)
        return scores
