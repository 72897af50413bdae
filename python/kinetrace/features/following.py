"""Version 2 of `motion`: the same channels in a tight and a wide view of one subject."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import ClassVar, Unpack

from kinetrace.errors import KinetraceError
from kinetrace.extraction import Needs, Record, Resources, as_batch
from kinetrace.features.base import Videos
from kinetrace.features.motion import Motion
from kinetrace.measures.following import SUBJECT_ARRAYS, FollowingExtractor
from kinetrace.measures.subject import VIEW_RATE, SubjectMeter
from kinetrace.storage import Arrays


@dataclass(frozen=True, eq=False)
class SubjectMotion(Motion):
    version = 2
    follows = True
    rate_allowance = 3.0
    scene_allowance = 0.5
    top_rate = VIEW_RATE
    # The wide view's edges are mostly those of the scene, which say nothing of another.
    VIEWS: ClassVar[Mapping[str, Sequence[str]]] = {"tight/": (), "wide/": ("edges", "details")}
    TUBES = 300

    def needs(self) -> Needs:
        return {FollowingExtractor(self.meter()): FollowingExtractor.outputs}

    def whole(self) -> Motion:
        return Motion(**self.parameters())

    def subject_meter(self) -> SubjectMeter:
        return SubjectMeter(self.meter())

    def load(self, record: Record) -> Arrays:
        record.check(FollowingExtractor(self.meter()), SUBJECT_ARRAYS)
        return record.load(*SUBJECT_ARRAYS)

    def extract(
        self, videos: Videos, **resources: Unpack[Resources]
    ) -> Generator[Record | KinetraceError]:
        """A record of the whole picture alone is taken as a clip whose camera moves."""
        batch = as_batch(videos)
        untracked = {
            place: video
            for place, video in enumerate(batch)
            if isinstance(video, Record) and "fixed" not in video.arrays
        }
        self.whole().records(untracked.values(), **resources)  # It refuses those of other methods.
        others = [video for place, video in enumerate(batch) if place not in untracked]
        with closing(super().extract(others, **resources)) as results:
            for place in range(len(batch)):
                yield untracked.get(place) or next(results)
