"""Tensors as the bytes of a safetensors file, which holds no code and names no device."""

from collections.abc import Mapping

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch import Tensor, nn

from kinetrace.errors import ModelError

Tensors = dict[str, Tensor]


def snapshot(tensors: Mapping[str, Tensor]) -> Tensors:
    """Copies, on the CPU."""
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


def to_bytes(tensors: Tensors) -> NDArray[np.uint8]:
    return np.frombuffer(safetensors.torch.save(tensors), np.uint8)


def from_bytes(data: NDArray[np.uint8]) -> Tensors:
    try:
        return safetensors.torch.load(data.tobytes())
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise ModelError("the model is damaged: its weights cannot be read") from error


def all_finite(tensors: Mapping[str, Tensor]) -> bool:
    return all(tensor.isfinite().all() for tensor in tensors.values())


def fill(outline: nn.Module, tensors: Tensors) -> nn.Module:
    """Give an outline its weights, or raise `ModelError` unless they are sound and just its own."""
    wanted, found = (
        {name: (tensor.dtype, tensor.shape) for name, tensor in each.items()}
        for each in (outline.state_dict(), tensors)
    )
    if wanted != found:
        raise ModelError("the model is damaged: its weights do not fit the network that it names")
    variances = (tensor for name, tensor in tensors.items() if name.endswith("running_var"))
    if not all_finite(tensors) or any((variance < 0).any() for variance in variances):
        raise ModelError("the model is damaged: some of its weights are out of range")
    outline.load_state_dict(tensors, assign=True)
    return outline
