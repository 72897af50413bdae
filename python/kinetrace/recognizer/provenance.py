"""Which footage a model learned from, told by digests of the files. It holds no path or name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from kinetrace.storage import Arrays, checked_array
from kinetrace.video import Clip, VideoLike, content_digest
from kinetrace.video.clip import as_clip, frames_of
from kinetrace.video.subject_note import event_of

Stretch = tuple[int, float, float]
"""The last 64 bits of a file's SHA-256, and a start and an end in seconds."""

_FILE_END = 1e12  # stands for a missing end, as a model's arrays are finite


@dataclass(frozen=True)
class Provenance:
    """A stretch for each training clip that came from a file, in an order that tells nothing."""

    stretches: tuple[Stretch, ...] = ()

    @classmethod
    def of(cls, videos: Iterable[VideoLike]) -> Self:
        clips = (as_clip(video) for video in videos if frames_of(video) is None)
        return cls(tuple(sorted(filter(None, _stretches(clips)))))

    def overlaps(self, clips: Iterable[Clip]) -> list[bool]:
        """For each clip, whether training saw any part of it, under whatever name."""
        taught = defaultdict(list)
        for digest, start, end in self.stretches:
            taught[digest].append((start, end))
        return [
            own is not None
            and any(start < own[2] and own[1] < end for start, end in taught[own[0]])
            for own in _stretches(clips)
        ]

    def to_arrays(self) -> Arrays:
        if not self.stretches:
            return {}
        return {
            "digests": np.array([stretch[0] for stretch in self.stretches], np.uint64),
            "times": np.array([stretch[1:] for stretch in self.stretches], np.float64),
        }

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        if not arrays:
            return cls()
        digests = checked_array(arrays, "digests", np.uint64, None)
        starts, ends = checked_array(arrays, "times", np.float64, len(digests), 2).T.tolist()
        return cls(tuple(zip(digests.tolist(), starts, ends, strict=True)))


def _stretches(clips: Iterable[Clip]) -> Iterator[Stretch | None]:
    """None for a clip that cannot be read. Each file is read once."""
    digest_of = cache(content_digest)
    for clip in map(event_of, clips):
        digest = digest_of(Clip(clip.path, data=clip.data))
        times = float(clip.start or 0), float(clip.end or _FILE_END)
        yield (int(digest[-16:], 16), *times) if digest else None
