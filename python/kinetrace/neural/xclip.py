"""The vision side of X-CLIP, frozen."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from transformers import XCLIPConfig, XCLIPModel

from kinetrace.neural.checkpoint import Checkpoint
from kinetrace.storage import Arrays
from kinetrace.video.clip import Pixels
from kinetrace.video.frames import spread_evenly

# Only these are read: other keys can make transformers fetch code or open other files.
_ARCHITECTURE = (
    "hidden_act",
    "hidden_size",
    "image_size",
    "intermediate_size",
    "layer_norm_eps",
    "mit_hidden_size",
    "mit_intermediate_size",
    "mit_num_attention_heads",
    "mit_num_hidden_layers",
    "num_attention_heads",
    "num_frames",
    "num_hidden_layers",
    "patch_size",
)
_PARTS = ("vision_model", "visual_projection", "mit")

# Pillow's numbers for its filters, which the configuration uses.
_FILTERS = {2: "bilinear", 3: "bicubic"}
_MAX_ASPECT = 4


class XClip:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        vision = checkpoint.config["vision_config"]
        config = XCLIPConfig(
            vision_config={key: vision[key] for key in _ARCHITECTURE},
            projection_dim=checkpoint.config["projection_dim"],
        )
        with torch.device("meta"):
            whole = XCLIPModel(config)
        parts = torch.nn.ModuleDict({name: whole.get_submodule(name) for name in _PARTS})
        with safe_open(checkpoint.weights, "pt") as file:
            # Copied, as the file's own pages would follow later changes to it.
            weights = {
                key: file.get_tensor(key).to(device, torch.float32, copy=True)
                for key in parts.state_dict()
            }
        parts.load_state_dict(weights, assign=True)
        embeddings = whole.vision_model.embeddings
        positions = torch.arange(embeddings.num_positions, device=device)[None]
        embeddings.register_buffer("position_ids", positions, persistent=False)
        self._parts = parts.eval()
        self._device = device
        self._frames = vision["num_frames"]
        self.preprocessor = Preprocessor(checkpoint.preprocessor, vision["image_size"])

    def __call__(self, frames: Iterable[Pixels]) -> Arrays:
        return self._encode(spread_evenly(frames, self._frames, self.preprocessor.crop))

    def of_crops(self, crops: Iterable[Pixels]) -> Arrays:
        """The same, for frames that have all been cropped already."""
        return self._encode(spread_evenly(crops, self._frames, np.asarray))

    def _encode(self, crops: list[Pixels]) -> Arrays:
        pixels = self.preprocessor.normalise(crops).to(self._device)
        tower, project, integrate = self._parts.values()
        # cuDNN would run the one convolution in TF32, and stray from the CPU's result.
        exact = torch.backends.cudnn.flags(enabled=False) if pixels.is_cuda else nullcontext()
        with torch.inference_mode(), exact:
            pooled = tower(pixel_values=pixels).pooler_output
            # The pooled output is taken by position, as transformers before 5.4 gives a tuple.
            embedding = integrate(project(pooled)[None])[1][0]
            return {"embedding": embedding.cpu().numpy(), "pooled": pooled.mean(0).cpu().numpy()}


class Preprocessor:
    """Makes frames as the encoder saw them: resized, cropped at the centre and normalised."""

    def __init__(self, config: dict[str, Any], side: int) -> None:
        size = config["size"]
        self._short = int(size["shortest_edge"] if isinstance(size, dict) else size)
        if self._short < side:
            raise ValueError(f"frames resized to {self._short} cannot be cropped to {side}")
        self._side, self.crop_bytes = side, 3 * side * side
        self._filter = _FILTERS[config["resample"]]
        self._mean, self._std = (
            torch.tensor(config[key], dtype=torch.float32).view(3, 1, 1)
            for key in ("image_mean", "image_std")
        )

    def crop(self, frame: Pixels) -> Pixels:
        """An RGB frame as uint8 (3, side, side)."""
        # The ends of a very long strip are dropped before they are enlarged for nothing.
        reach = _MAX_ASPECT * min(frame.shape[:2])
        frame = frame[_middle(frame.shape[0], reach), _middle(frame.shape[1], reach)]
        height, width = (self._short * n // min(frame.shape[:2]) for n in frame.shape[:2])
        pixels = torch.from_numpy(frame.copy()[np.newaxis]).permute(0, 3, 1, 2)
        resized = torch.nn.functional.interpolate(
            pixels, (height, width), mode=self._filter, antialias=True
        )
        square = resized[0, :, _middle(height, self._side), _middle(width, self._side)]
        return np.array(square.numpy(), order="C")

    def normalise(self, crops: list[Pixels]) -> torch.Tensor:
        """float32 (T, 3, side, side)."""
        return (torch.from_numpy(np.stack(crops)) / 255 - self._mean) / self._std


def _middle(length: int, kept: int) -> slice:
    start = max(0, (length - kept) // 2)
    return slice(start, start + kept)
