"""A frozen pretrained video encoder's features, alone and beside `motion`."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.checks import check_device, check_integer
from kinetrace.errors import InputError, ModelError
from kinetrace.extraction import CacheSetting, ClusterSetting, Record
from kinetrace.features.base import Needs
from kinetrace.features.motion import MotionFeatures
from kinetrace.features.transformer import Part, Table, VideoTransformer
from kinetrace.measures.base import DEFAULT_RATE, DEFAULT_SIZE
from kinetrace.motion import DEFAULT_ALPHA, DEFAULT_THRESHOLD
from kinetrace.neural.pretrained import DEFAULT_ENCODER, PretrainedMeter, fingerprint_of
from kinetrace.storage import Arrays, checked_array

_OUTPUTS = PretrainedMeter.outputs


class PretrainedFeatures(VideoTransformer):
    """The outputs of an X-CLIP video encoder, each at unit length. Needs the extra `pretrained`.

    `encoder` is a name on Hugging Face or a folder. `fingerprint` is the digest that its weights
    must have. Without one, `fit` notes theirs, and other weights are refused from then on.
    `device` is "cpu", "cuda", or "auto" for CUDA if there is one.
    """

    classifiers = ("linear",)
    version = 1
    learns = True

    fingerprint_: str
    widths_: list[int]

    def __init__(
        self,
        *,
        encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
        fingerprint: str | None = None,
        device: str = "auto",
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        self.encoder = encoder
        self.fingerprint = fingerprint
        self.device = device
        self.jobs = jobs
        self.cache = cache
        self.cluster = cluster

    def check_settings(self) -> None:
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

    def restore(self, arrays: Arrays) -> None:
        widths = checked_array(arrays, "encoder_widths", np.int64, len(_OUTPUTS))
        self.widths_ = [check_integer("an encoder's width", width, 1, 65536) for width in widths]

    def _fingerprint(self) -> str:
        return self.fingerprint or getattr(self, "fingerprint_", "") or fingerprint_of(self.encoder)

    def _needs(self) -> Needs:
        extractor = PretrainedMeter(os.fspath(self.encoder), self._fingerprint(), self.device)
        return {extractor: _OUTPUTS}

    def _learn(self, records: Sequence[Record]) -> None:
        self.fingerprint_ = self._fingerprint()
        arrays = records[0].load(*_OUTPUTS)
        self.widths_ = [len(arrays[name]) for name in _OUTPUTS]

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        if [len(arrays[name]) for name in _OUTPUTS] != self.widths_:
            raise ModelError("the model is damaged: it does not fit its encoder's outputs")
        return np.concatenate([arrays[n] / (np.linalg.norm(arrays[n]) or 1) for n in _OUTPUTS])

    def _parts(self) -> list[Part]:
        return [
            Part(name, [str(index) for index in range(width)])
            for name, width in zip(_OUTPUTS, self.widths_, strict=True)
        ]

    def _exported(self, arrays: Arrays) -> Arrays:
        return {name: arrays[name] for name in _OUTPUTS}

    def _table(self, arrays: Arrays) -> Table:
        columns = [f"{name}.{index}" for name in _OUTPUTS for index in range(len(arrays[name]))]
        return columns, np.concatenate([arrays[name] for name in _OUTPUTS])[np.newaxis]


class FusionFeatures(MotionFeatures, PretrainedFeatures):
    """`MotionFeatures` followed by `PretrainedFeatures`. Each half is cached by itself."""

    version = 1

    def __init__(
        self,
        *,
        size: int | None = DEFAULT_SIZE,
        fps: float | None = DEFAULT_RATE,
        threshold: float = DEFAULT_THRESHOLD,
        alpha: float = DEFAULT_ALPHA,
        channels: Sequence[str] = MotionFeatures.CHANNELS,
        seed: int = 0,
        encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
        fingerprint: str | None = None,
        device: str = "auto",
        jobs: int | None = None,
        cache: CacheSetting = True,
        cluster: ClusterSetting = None,
    ) -> None:
        super().__init__(
            size=size,
            fps=fps,
            threshold=threshold,
            alpha=alpha,
            channels=channels,
            seed=seed,
            jobs=jobs,
            cache=cache,
            cluster=cluster,
        )
        self.encoder = encoder
        self.fingerprint = fingerprint
        self.device = device

    def check_settings(self) -> None:
        for half in _HALVES:
            half.check_settings(self)

    def to_arrays(self) -> Arrays:
        return {k: v for half in _HALVES for k, v in half.to_arrays(self).items()}

    def restore(self, arrays: Arrays) -> None:
        for half in _HALVES:
            half.restore(self, arrays)

    def _needs(self) -> Needs:
        return {k: v for half in _HALVES for k, v in half._needs(self).items()}

    def _learn(self, records: Sequence[Record]) -> None:
        for half in _HALVES:
            half._learn(self, records)

    def _row(self, arrays: Arrays) -> NDArray[np.floating[Any]]:
        return np.concatenate([half._row(self, arrays) for half in _HALVES])

    def _parts(self) -> list[Part]:
        return [part for half in _HALVES for part in half._parts(self)]

    def _exported(self, arrays: Arrays) -> Arrays:
        return {**super()._exported(arrays), **PretrainedFeatures._exported(self, arrays)}

    def _table(self, arrays: Arrays) -> Table:
        raise InputError("fusion has no single table: extract `motion` and `pretrained` instead")


_HALVES: tuple[Any, ...] = (MotionFeatures, PretrainedFeatures)
