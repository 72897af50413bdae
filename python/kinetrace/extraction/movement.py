"""Whether anything moves in a clip, for the methods whose own extractors do not say."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from kinetrace.errors import KinetraceError
from kinetrace.extraction.batch import CacheSetting, extract_records
from kinetrace.extraction.cluster import ClusterSetting
from kinetrace.extraction.record import Record
from kinetrace.extraction.stored import StoredRecord
from kinetrace.measures.base import (
    DEFAULT_RATE,
    DEFAULT_SIZE,
    Extractor,
    PlainMeter,
    WorkingSettings,
)
from kinetrace.motion.movement import anything_moves
from kinetrace.storage import Arrays
from kinetrace.video import VideoLike
from kinetrace.video.clip import TimedFrame, frames_of

MOVES = "moves"


@dataclass(frozen=True)
class MovementExtractor(WorkingSettings, PlainMeter):
    """Decodes no further than the first movement."""

    name = "movement"
    version = 1
    outputs = (MOVES,)

    def measure(self, timed: Iterable[TimedFrame]) -> Arrays:
        return {MOVES: np.array(anything_moves(timed))}

    def _bytes(self, timed: TimedFrame) -> int:
        return 1  # It holds no frames.


_EXTRACTOR = MovementExtractor(DEFAULT_SIZE, DEFAULT_RATE)
# What was found for records still in use, as the folds of an evaluation ask about the same ones.
_found: WeakKeyDictionary[Record, bool] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SourcedRecord(Record):
    """A record that names its file, so that movement is looked for only if somebody asks."""

    video: VideoLike


def with_source(record: Record, video: VideoLike) -> Record:
    """`record` in a form that `find_movement` can answer for."""
    if MOVES in record.arrays or isinstance(record, StoredRecord):
        return record
    if frames_of(video) is not None:  # answered now, or the record would keep the frames alive
        with suppress(KinetraceError):
            return Record(record.extractors, record.arrays | _EXTRACTOR(video))
        return record
    return SourcedRecord(record.extractors, record.arrays, video)


def find_movement(
    records: Sequence[Record], *, jobs: int | None, cache: CacheSetting, cluster: ClusterSetting
) -> list[bool]:
    """Whether anything moves in each clip. Where that cannot be told, it counts as moving."""
    videos = {
        record: record.video
        for record in records
        if isinstance(record, SourcedRecord | StoredRecord)
        and MOVES not in record.arrays
        and record not in _found
    }
    if all(frames_of(video) is not None for video in videos.values()):
        cache, cluster = False, None  # A look at frames in memory is quicker than making their key.
    if videos:
        needs: dict[Extractor, list[str]] = {_EXTRACTOR: [MOVES]}
        results = extract_records(needs, videos.values(), jobs=jobs, cache=cache, cluster=cluster)
        with closing(results):
            for record, result in zip(videos, results, strict=True):
                _found[record] = isinstance(result, KinetraceError) or bool(result.arrays[MOVES])
    return [bool(record.arrays.get(MOVES, _found.get(record, True))) for record in records]
