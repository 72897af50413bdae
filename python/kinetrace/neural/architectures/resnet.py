"""Single frames through a residual network, pooled over time. It cannot see their order."""

from torch import Tensor, nn

from kinetrace.neural.architectures.layers import (
    PooledHead,
    as_images,
    convolution,
    unpacked,
    valid_steps,
)
from kinetrace.neural.recipes import Plan

_STRIDE = 2


def build(plan: Plan) -> nn.Module:
    return ResNet(plan)


class Block(nn.Module):
    """Halves the side and doubles the channels."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        outputs = 2 * inputs
        self.residual = nn.Sequential(
            convolution(inputs, outputs, stride=2),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True),
            nn.Conv2d(inputs, outputs, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )

    def forward(self, maps: Tensor) -> Tensor:
        total: Tensor = self.residual(maps) + self.shortcut(maps)
        return total.relu()


class ResNet(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width = plan.width
        self.layers = nn.Sequential(
            convolution(plan.layout.step[0], width, stride=4), Block(width), Block(2 * width)
        )
        self.head = PooledHead(4 * width, plan)

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        frames = frames[:, ::_STRIDE]
        valid = valid_steps(lengths, frames.shape[1], _STRIDE)
        scores: Tensor = self.head(unpacked(self.layers(as_images(frames[valid])), valid), valid)
        return scores
