"""An LSTM whose gates are convolutions."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from kinetrace.neural.architectures.layers import (
    PooledHead,
    as_images,
    convolution,
    in_runs,
    unpacked,
)
from kinetrace.neural.recipes import Plan

_DENSE_UNITS = 256
_RUN = 2


def build(plan: Plan) -> nn.Module:
    return PaperConvLstm(plan) if plan.as_paper else StridedConvLstm(plan)


class Recurrence(nn.Module):
    """Takes each step's own share of the four gates, and yields its hidden state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Conv2d(width, 4 * width, 3, padding=1, bias=False)

    def forward(self, steps: Iterable[Tensor]) -> Iterator[Tensor]:
        hidden, cell = None, torch.zeros(())
        for step in steps:
            gates = step if hidden is None else step + self.gates(hidden)
            enter, keep, show, new = gates.float().chunk(4, dim=1)
            # The 1 starts the forget gate open.
            cell = (keep + 1).sigmoid() * cell + enter.sigmoid() * new.tanh()
            hidden = show.sigmoid() * cell.tanh()
            yield hidden


class PaperConvLstm(nn.Module):
    """Runs at the frames' full size, and flattens its last state into a dense layer."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        channels, side, _ = plan.layout.step
        self.inputs = nn.Conv2d(channels, 4 * plan.width, 3, padding=1)
        self.recurrence = Recurrence(plan.width)
        self.scores = nn.Sequential(
            nn.Dropout(plan.dropout[0]),
            nn.Flatten(),
            nn.Linear(plan.width * side * side, _DENSE_UNITS),
            nn.ReLU(),
            nn.Dropout(plan.dropout[1]),
            nn.Linear(_DENSE_UNITS, plan.classes),
        )

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        steps = (self.inputs(as_images(frames[:, t])) for t in range(int(lengths.max())))
        last = torch.zeros((), device=frames.device)
        for time, hidden in enumerate(self.recurrence(steps)):
            last = torch.where((time < lengths).view(-1, 1, 1, 1), hidden, last)
        scores: Tensor = self.scores(last)
        return scores


class StridedConvLstm(nn.Module):
    """A stem takes frames two at a time down to an eighth of their side, ahead of the LSTM."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width = plan.width
        self.stem = nn.Sequential(
            convolution(_RUN * plan.layout.step[0], width, stride=4),
            convolution(width, 2 * width, stride=2),
            nn.Conv2d(2 * width, 4 * width, 1, bias=False),
            nn.BatchNorm2d(4 * width),
        )
        self.recurrence = Recurrence(width)
        self.widen = nn.Sequential(
            nn.Conv2d(width, 4 * width, 1, bias=False), nn.BatchNorm2d(4 * width), nn.ReLU()
        )
        self.head = PooledHead(4 * width, plan)

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        runs, valid = in_runs(frames, lengths, _RUN)
        gates = unpacked(self.stem(as_images(runs[valid].flatten(1, 2))), valid)
        states = torch.stack(list(self.recurrence(gates.unbind(1))), dim=1)
        scores: Tensor = self.head(unpacked(self.widen(states[valid]), valid), valid)
        return scores
