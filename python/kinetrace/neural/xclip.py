"""The vision side of X-CLIP, frozen."""

from collections.abc import Iterable

import torch
from safetensors import safe_open
from transformers import XCLIPConfig, XCLIPModel

from kinetrace.neural.checkpoint import Checkpoint
from kinetrace.neural.preprocessing import Preprocessor
from kinetrace.storage import Arrays
from kinetrace.video.clip import Pixels
from kinetrace.video.sampling import spread_evenly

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
        self._preprocessor = Preprocessor(checkpoint.preprocessor, vision["image_size"])

    def __call__(self, frames: Iterable[Pixels]) -> Arrays:
        crops = spread_evenly(frames, self._frames, self._preprocessor.crop)
        pixels = self._preprocessor.normalise(crops).to(self._device)
        tower, project, integrate = self._parts.values()
        # cuDNN would run the one convolution in TF32, and stray from the CPU's result.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=False):
            pooled = tower(pixel_values=pixels).pooler_output
            # The pooled output is taken by position, as transformers before 5.4 gives a tuple.
            embedding = integrate(project(pooled)[None])[1][0]
            return {"embedding": embedding.cpu().numpy(), "pooled": pooled.mean(0).cpu().numpy()}
