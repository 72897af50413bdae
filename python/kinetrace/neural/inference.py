"""Running a network on windows and on whole clips."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kinetrace.neural.recipes import MAX_WINDOW_VALUES, Plan
from kinetrace.neural.windows import Layout, Steps, StoredClip, covering_windows, padded

_VALUES_A_BATCH = 1 << 22
_WINDOWS_A_BATCH = 32


def window_scores(module: nn.Module, windows: Sequence[Steps], layout: Layout) -> Tensor:
    """float32 (windows, classes), computed in mixed precision on CUDA."""
    device = next(module.parameters()).device
    batch, lengths = (torch.from_numpy(a).to(device) for a in padded(windows, layout.frames))
    with torch.autocast(device.type, torch.float16, enabled=device.type == "cuda"):
        scores: Tensor = module(batch, lengths)
    return scores.float()


def clip_probabilities(
    module: nn.Module, clips: Sequence[StoredClip], plan: Plan
) -> NDArray[np.float64]:
    """(clips, classes): the mean over the windows that cover each clip."""
    layout = plan.layout
    windows = (
        (index, window)
        for index, clip in enumerate(clips)
        for window in covering_windows(clip.read(), layout.frames)
    )
    fitting = _VALUES_A_BATCH // (layout.frames * math.prod(layout.step))
    size = min(max(fitting, 1), _WINDOWS_A_BATCH, MAX_WINDOW_VALUES // plan.window_values)
    totals = np.zeros((len(clips), plan.classes))
    module.eval()
    with torch.no_grad():
        while batch := list(itertools.islice(windows, size)):
            scores = window_scores(module, [window for _, window in batch], layout)
            np.add.at(totals, [i for i, _ in batch], scores.cpu().double().softmax(1).numpy())
    return np.asarray(totals / totals.sum(axis=1, keepdims=True))
