"""Convolutions over space and time together."""

import torch
from torch import Tensor, nn

from kinetrace.neural.architectures.layers import PooledHead, valid_steps
from kinetrace.neural.recipes import Plan

_FRAMES_A_STEP = 4


def build(plan: Plan) -> nn.Module:
    return C3d(plan)


def _convolution(inputs: int, outputs: int, size: int, time: int, space: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, (3, size, size), (time, space, space), padding=1, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )


class C3d(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width = plan.width
        self.layers = nn.Sequential(
            _convolution(plan.layout.step[0], width, 6, time=2, space=4),
            _convolution(width, 2 * width, 3, time=1, space=2),
            _convolution(2 * width, 4 * width, 3, time=2, space=2),
            _convolution(4 * width, 4 * width, 3, time=1, space=1),
        )
        self.head = PooledHead(4 * width, plan)

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        volume = frames.transpose(1, 2).contiguous(memory_format=torch.channels_last_3d) / 255
        maps = self.layers(volume).transpose(1, 2)
        scores: Tensor = self.head(maps, valid_steps(lengths, maps.shape[1], _FRAMES_A_STEP))
        return scores
