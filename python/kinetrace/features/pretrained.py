"""A frozen pretrained video encoder's features, alone and beside `motion`.

Importing this does not load torch.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kinetrace.checks import check_device, check_integer
from kinetrace.errors import InputError, ModelError
from kinetrace.extraction import Needs, Record
from kinetrace.features.base import Part, Row, RowFeatures, Table
from kinetrace.features.motion import Motion
from kinetrace.measures.base import DEFAULT_RATE, PlainMeter
from kinetrace.neural.checkpoint import open_checkpoint, unusable_as_error
from kinetrace.storage import Arrays, checked_array
from kinetrace.video import VideoLike
from kinetrace.video.clip import Pixels, TimedFrame

if TYPE_CHECKING:
    from kinetrace.neural.xclip import XClip

DEFAULT_ENCODER = "microsoft/xclip-base-patch32"

_OUTPUTS = ("embedding", "pooled")


@dataclass(frozen=True)
class PretrainedMeter(PlainMeter):
    """Gives X-CLIP's video `embedding`, and its vision tower's output `pooled` over the frames.

    Of each frame that is pushed, it holds only the small square that the encoder sees.
    Devices differ only by rounding, so they share cache entries and models.
    """

    name = "pretrained"
    version = 2
    outputs = _OUTPUTS
    in_workers = False
    color = "rgb"

    encoder: str = field(compare=False)
    """A name on Hugging Face, or a folder. It says where the weights are, not which they are."""
    fingerprint: str
    """What `fingerprint_of` gives for the weights that are meant."""
    device: str = field(default="auto", compare=False)
    jobs: int | None = field(default=None, compare=False)

    def fresh(self, jobs: int | None = None) -> Self:
        return replace(self, jobs=jobs)

    def held_bytes(self, frame: Pixels) -> int:
        with self._running() as network:
            return network.preprocessor.crop_bytes

    def prepare(self) -> None:
        _network(self, self.device)

    def push(self, frame: Pixels, time: float) -> None:
        with self._running() as network:
            super().push(network.preprocessor.crop(frame), time)

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        with self._running() as network:
            return network.of_crops(crop for _, crop in timed)

    def __call__(self, video: VideoLike) -> Arrays:
        """As a window of all the frames, but holds only a few, so a clip may have any length."""
        with self._running(as_blas=True) as network:
            return network(video)

    @contextmanager
    def _running(self, as_blas: bool = False) -> Iterator["XClip"]:
        """A clip keeps to its batch's limit on threads. A scan's windows keep to `jobs`."""
        network = _network(self, self.device)
        from kinetrace.neural import runtime

        with runtime.threads_as_blas() if as_blas else runtime.threads(self.jobs):
            yield network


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


@dataclass(frozen=True, eq=False)
class Pretrained(RowFeatures):
    name = "pretrained"
    version = 1
    classifiers = ("linear",)
    learns = True

    encoder: str | os.PathLike[str] = DEFAULT_ENCODER
    fingerprint: str | None = None
    device: str = "auto"
    fingerprint_: str = ""
    widths_: tuple[int, ...] = (0,) * len(_OUTPUTS)

    def __post_init__(self) -> None:
        """Does not open the encoder, which may have to be downloaded."""
        if not isinstance(self.encoder, str | os.PathLike):
            raise InputError(f"encoder must be a name or a folder, not {self.encoder!r}")
        if not isinstance(self.fingerprint, str | None):
            raise InputError(f"fingerprint must be text or None, not {self.fingerprint!r}")
        check_device(self.device)

    def settings(self) -> dict[str, Any]:
        # A folder is kept as an absolute path, so that the model works from anywhere.
        where = os.fspath(self.encoder)
        where = os.path.abspath(where) if os.path.isdir(where) else where  # noqa: PTH100, PTH112
        return {**super().settings(), "encoder": where, "fingerprint": self._fingerprint()}

    def to_arrays(self) -> Arrays:
        return {"encoder_widths": np.array(self.widths_, np.int64)}

    def restore(self, arrays: Arrays) -> Self:
        widths = checked_array(arrays, "encoder_widths", np.int64, len(_OUTPUTS))
        checked = (check_integer("an encoder's width", width, 1, 65536) for width in widths)
        return replace(self, widths_=tuple(checked))

    def _fingerprint(self) -> str:
        return self.fingerprint or self.fingerprint_ or fingerprint_of(self.encoder)

    def needs(self) -> Needs:
        extractor = PretrainedMeter(os.fspath(self.encoder), self._fingerprint(), self.device)
        return {extractor: _OUTPUTS}

    def learn(self, records: Sequence[Record], jobs: int = 1) -> Self:
        return replace(
            self, fingerprint_=self._fingerprint(), widths_=_widths(self.load(records[0]))
        )

    def row(self, arrays: Arrays) -> Row:
        if _widths(arrays) != self.widths_:
            raise ModelError("the model is damaged: it does not fit its encoder's outputs")
        return np.concatenate([arrays[n] / (np.linalg.norm(arrays[n]) or 1) for n in _OUTPUTS])

    def parts(self) -> list[Part]:
        return [
            Part(name, [str(index) for index in range(width)])
            for name, width in zip(_OUTPUTS, self.widths_, strict=True)
        ]

    def exported(self, arrays: Arrays) -> Arrays:
        return {name: arrays[name] for name in _OUTPUTS}

    def table(self, arrays: Arrays) -> Table:
        columns = [f"{name}.{index}" for name in _OUTPUTS for index in range(len(arrays[name]))]
        return columns, np.concatenate([arrays[name] for name in _OUTPUTS])[np.newaxis]


def _widths(arrays: Arrays) -> tuple[int, ...]:
    return tuple(len(arrays[name]) for name in _OUTPUTS)


# Beside the encoder, motion costs little at the full rate, and need not see fine appearance.
_THOROUGH_MOTION = Motion(
    fps=DEFAULT_RATE, channels=("flow", "boundaries", "trajectories", "edges", "growth")
)


@dataclass(frozen=True, eq=False)
class Fusion(RowFeatures):
    """Two kinds side by side. Its parameters are those of both."""

    name = "fusion"
    version = 1
    classifiers = ("linear",)
    learns = True
    rate_allowance = Motion.rate_allowance

    halves: tuple[RowFeatures, ...] = (_THOROUGH_MOTION, Pretrained())

    def __post_init__(self) -> None:
        """Each half has checked its own parameters."""

    def parameters(self) -> dict[str, Any]:
        return _joined(half.parameters() for half in self.halves)

    def with_parameters(self, parameters: Mapping[str, Any]) -> Self:
        return self._each(
            lambda half: half.with_parameters(
                {name: value for name, value in parameters.items() if name in half.parameters()}
            )
        )

    def settings(self) -> dict[str, Any]:
        return dict(sorted(_joined(half.settings() for half in self.halves).items()))

    def needs(self) -> Needs:
        return _joined(half.needs() for half in self.halves)

    def learn(self, records: Sequence[Record], jobs: int = 1) -> Self:
        return self._each(lambda half: half.learn(records, jobs))

    def to_arrays(self) -> Arrays:
        return _joined(half.to_arrays() for half in self.halves)

    def restore(self, arrays: Arrays) -> Self:
        return self._each(lambda half: half.restore(arrays))

    def row(self, arrays: Arrays) -> Row:
        return np.concatenate([half.row(arrays) for half in self.halves])

    def parts(self) -> list[Part]:
        return [part for half in self.halves for part in half.parts()]

    def exported(self, arrays: Arrays) -> Arrays:
        return _joined(half.exported(arrays) for half in self.halves)

    def table(self, arrays: Arrays) -> Table:
        raise InputError("fusion has no single table: extract `motion` and `pretrained` instead")

    def _each(self, change: Callable[[RowFeatures], RowFeatures]) -> Self:
        return replace(self, halves=tuple(map(change, self.halves)))


def _joined(mappings: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
    return {key: value for mapping in mappings for key, value in mapping.items()}
