"""Measures accuracy on public data, and writes the results and the docs' tables."""

from collections.abc import Iterator
from functools import partial

from ..runner import Part, run
from . import (
    channels,
    encoder,
    fights,
    masks,
    methods,
    rare,
    recognition,
    scaling,
    subjects,
    times,
    unknown,
)
from .parts import part_name, times_name
from .protocols import DATASETS, JHMDB_HEVC
from .tables import page_parts
from .targets import targets


def parts() -> Iterator[Part]:
    for dataset in (*DATASETS, JHMDB_HEVC):
        suited = [method for method, sets in methods.METHODS.items() if dataset in sets]
        for section, name, measure in (
            ("methods", part_name, methods.measure),
            ("times", times_name, times.measure),
        ):
            for method in suited:
                measured = partial(measure, method, dataset)
                yield Part(name(method, dataset), measured, section, method, dataset)
        for section, sets, measure in (
            ("channels", DATASETS, channels.measure),
            ("unknown", unknown.DATASETS, unknown.measure),
        ):
            if dataset in sets:
                measured = partial(measure, dataset)
                yield Part(part_name(section, dataset), measured, section, dataset=dataset)
    yield Part("recognition", recognition.measure, "recognition")
    yield Part("encoder", encoder.measure, "encoder")
    yield Part("scaling", partial(scaling.measure, "motion"), "scaling")
    yield Part("subjects", subjects.measure, "subjects")
    yield Part("fights", fights.measure, "fights")
    yield Part("rare", rare.measure, "rare")
    yield Part("masks", masks.measure, "masks")
    yield Part("scene", masks.measure_scene, "scene")


if __name__ == "__main__":
    run("accuracy", __doc__, list(parts()), "docs/accuracy.md", page_parts, targets)
