"""A frozen pretrained video encoder as an extractor. Importing this does not load torch."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from kinetrace.errors import ModelError
from kinetrace.measures.base import PlainMeter
from kinetrace.neural.checkpoint import open_checkpoint, unusable_as_error
from kinetrace.storage import Arrays
from kinetrace.video.clip import TimedFrame

if TYPE_CHECKING:
    from kinetrace.neural.xclip import XClip

DEFAULT_ENCODER = "microsoft/xclip-base-patch32"


@dataclass(frozen=True)
class PretrainedMeter(PlainMeter):
    """Gives X-CLIP's video `embedding`, and its vision tower's output `pooled` over the frames."""

    name = "pretrained"
    version = 1
    outputs = ("embedding", "pooled")
    in_workers = False
    color = "rgb"

    encoder: str = field(compare=False)
    """A name on Hugging Face, or a folder. It says where the weights are, not which they are."""
    fingerprint: str
    """What `fingerprint_of` gives for the weights that are meant."""
    device: str = field(default="auto", compare=False)

    def prepare(self) -> None:
        _network(self, self.device)

    def _bytes(self, timed: TimedFrame) -> int:
        return 1  # Only a few of a clip's frames are held.

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        network = _network(self, self.device)
        from kinetrace.neural.runtime import threads_as_blas

        with threads_as_blas():
            return network(frame for _, frame in timed)


def fingerprint_of(encoder: str | os.PathLike[str]) -> str:
    """A digest of the encoder's weights and configuration. Downloads them if need be."""
    return open_checkpoint(encoder).fingerprint()


@lru_cache(maxsize=2)
def _network(extractor: PretrainedMeter, device: str) -> "XClip":
    checkpoint = open_checkpoint(extractor.encoder)
    if checkpoint.fingerprint() != extractor.fingerprint:
        raise ModelError(
            f"{checkpoint.name}: not the encoder that the model was trained with, as its weights "
            "or configuration differ; give the original encoder, or train again"
        )
    from kinetrace.neural.runtime import choose_device, threads_as_blas
    from kinetrace.neural.xclip import XClip

    chosen = choose_device(device).type
    with unusable_as_error(checkpoint.name), threads_as_blas():
        return XClip(checkpoint, chosen)
