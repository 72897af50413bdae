"""The default features: Fisher vectors of local block motion, and the Growth templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace._core import Source
from kinetrace.checks import check_integer
from kinetrace.errors import InputError
from kinetrace.extraction import Needs, Record
from kinetrace.features.base import Part, Row, RowFeatures, Table, map_in_parallel
from kinetrace.features.fisher import HALF_SHAPE, Vocabulary
from kinetrace.features.tubes import Layout, describe_tubes
from kinetrace.measures.base import DEFAULT_RATE
from kinetrace.measures.growth import TEMPLATE_NAMES, mirror_templates
from kinetrace.measures.motion import MotionMeter
from kinetrace.motion import DEFAULT_ALPHA, DEFAULT_THRESHOLD
from kinetrace.storage import Arrays, nested, within
from kinetrace.video.frames import DEFAULT_SIZE

_LAYOUTS = {
    "flow": Layout(Source.FLOW, side=3, parts=3),
    "boundaries": Layout(Source.BOUNDARIES, side=2, parts=3),
    "trajectories": Layout(Source.VECTORS, side=3, parts=5),
    "edges": Layout(Source.EDGES, side=2, parts=3),
}
_TUBES_PER_CLIP = 600
_VOCABULARY_TUBES = 30_000
_VOCABULARY_CLIPS = 1000
_FISHER_NAMES = [
    f"{('mean', 'variance')[moment]}[{pair},{dimension}]"
    for pair, moment, dimension in np.ndindex(HALF_SHAPE)
]


@dataclass(frozen=True, eq=False)
class PooledTubes(RowFeatures):
    """What `motion` and `stream` share: tubes pooled under vocabularies that `learn` finds."""

    CHANNELS: ClassVar[tuple[str, ...]]
    classifiers = ("linear",)
    learns = True
    rate_allowance = 1.1

    size: int | None = DEFAULT_SIZE
    fps: float | None = DEFAULT_RATE
    channels: Sequence[str] = ()
    seed: int = 0
    vocabularies_: Mapping[str, Vocabulary] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("seed", self.seed, 0)
        chosen = tuple(self.channels) if isinstance(self.channels, list | tuple) else ()
        if not chosen or any(name not in self.CHANNELS for name in chosen):
            raise InputError(
                f"channels must be a list of some of {', '.join(self.CHANNELS)}, "
                f"not {self.channels!r}"
            )
        object.__setattr__(self, "channels", chosen)

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "channels": list(self.channels)}

    def to_arrays(self) -> Arrays:
        return nested({name: v.to_arrays() for name, v in self.vocabularies_.items()})

    def restore(self, arrays: Arrays) -> Self:
        vocabularies = {
            name: Vocabulary.from_arrays(layout, within(arrays, name))
            for name, layout in self._layouts().items()
        }
        return replace(self, vocabularies_=vocabularies)

    def _layouts(self) -> dict[str, Layout]:
        return {name: layout for name, layout in _LAYOUTS.items() if name in self.channels}

    def learn(self, records: Sequence[Record], jobs: int = 1) -> Self:
        rng, layouts = np.random.default_rng(self.seed), list(self._layouts().values())
        chosen = [records[i] for i in rng.permutation(len(records))[:_VOCABULARY_CLIPS]]
        count = min(_TUBES_PER_CLIP, _VOCABULARY_TUBES // len(chosen))
        sample = map_in_parallel(
            lambda r: describe_tubes(self.load(r), layouts, count), chosen, jobs
        )

        def stacked(arrays: list[NDArray[np.float32]]) -> NDArray[np.float32]:
            # One blank tube, so that there is something to learn even if nothing ever moves.
            return np.concatenate([np.zeros((1, arrays[0].shape[1]), np.float32), *arrays])

        places, rngs = stacked([tubes.places for tubes in sample]), rng.spawn(len(layouts))

        def learn(k: int) -> Vocabulary:
            descriptors = stacked([tubes.descriptors[k] for tubes in sample])
            return Vocabulary.learn(layouts[k], descriptors, places, len(chosen), rngs[k])

        learned = map_in_parallel(learn, range(len(layouts)), jobs)
        return replace(self, vocabularies_=dict(zip(self._layouts(), learned, strict=True)))

    def row(self, arrays: Arrays) -> Row:
        halves: list[Row] = []
        tubes = describe_tubes(arrays, list(self._layouts().values()), _TUBES_PER_CLIP)
        for vocabulary, values in zip(self.vocabularies_.values(), tubes.descriptors, strict=True):
            halves += vocabulary.encode(values, tubes.places)
        if "growth" in self.channels:
            templates, mirrored = arrays["templates"], mirror_templates(arrays["templates"])
            halves += [(templates + mirrored) / 2, (templates - mirrored) / 2]
        return np.concatenate(halves)

    def parts(self) -> list[Part]:
        names = dict.fromkeys(self._layouts(), _FISHER_NAMES)
        if "growth" in self.channels:
            names["growth"] = TEMPLATE_NAMES
        return [Part(name, names[name], half) for name in names for half in ("even", "odd")]

    def table(self, arrays: Arrays) -> Table:
        vectors = self.exported(arrays)["vectors"]
        frame, row, column = np.indices(vectors.shape[:3]).reshape(3, -1)
        rows = np.column_stack([arrays["times"][frame], row, column, vectors.reshape(-1, 2)])
        return ["time", "block_row", "block_column", "dx", "dy"], rows


@dataclass(frozen=True, eq=False)
class Motion(PooledTubes):
    name = "motion"
    version = 1
    CHANNELS = (*_LAYOUTS, "growth")

    channels: Sequence[str] = CHANNELS
    threshold: float = DEFAULT_THRESHOLD
    alpha: float = DEFAULT_ALPHA

    def needs(self) -> Needs:
        return {MotionMeter(**self.plain("size", "fps", "threshold", "alpha")): MotionMeter.outputs}

    def exported(self, arrays: Arrays) -> Arrays:
        blocks = (*arrays["vectors"].shape[:2], -1)
        return {
            **{name: arrays[name] for name in ("times", "elapsed", "frame_size", "camera")},
            "vectors": arrays["vectors"].reshape(*blocks, 2) / np.float32(_core.UNITS_PER_PIXEL),
            "edges": arrays["edges"].reshape(*blocks, 4),
            "templates": arrays["templates"],
        }
