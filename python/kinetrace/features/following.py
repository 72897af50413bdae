"""Version 2 of `motion`: the same channels in a tight and a wide view of one subject."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Unpack

from kinetrace.errors import KinetraceError
from kinetrace.extraction import Needs, Record, Resources, as_batch
from kinetrace.features.base import Videos
from kinetrace.features.motion import Motion
from kinetrace.measures.following import FollowingExtractor
from kinetrace.measures.subject import LENSES, SubjectMeter


@dataclass(frozen=True, eq=False)
class SubjectMotion(Motion):
    version = 2
    follows = True
    VIEWS = tuple(f"{view}/" for view in LENSES)
    TUBES = 600

    def needs(self) -> Needs:
        return {FollowingExtractor(self.meter()): FollowingExtractor.outputs}

    def whole(self) -> Motion:
        return Motion(**self.parameters())

    def subject_meter(self) -> SubjectMeter:
        return SubjectMeter(self.meter())

    def extract(
        self, videos: Videos, **resources: Unpack[Resources]
    ) -> Generator[Record | KinetraceError]:
        """A record of the whole picture alone is taken as a clip whose camera moves."""
        batch = as_batch(videos)
        whole = [isinstance(video, Record) and "fixed" not in video.arrays for video in batch]
        return (
            super().extract(batch, **resources)
            if not any(whole)
            else self.whole().extract(batch, **resources)
        )
