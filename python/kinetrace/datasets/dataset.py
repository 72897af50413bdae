"""A list of labelled clips."""

from dataclasses import dataclass, field
from typing import Literal

from kinetrace.errors import DatasetError
from kinetrace.video.clip import Clip, as_clip, frames_of

Part = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Dataset:
    """Clips and, in the same order, what is known of each."""

    clips: list[Clip]
    """A path, bytes or a binary file object that is given here becomes a `Clip`."""
    labels: list[str]
    groups: list[str] | None = None
    """The person or source video of each clip, where the dataset states it. If only some of
    several datasets state theirs, the other clips have an empty string."""
    notes: list[str] = field(default_factory=list)
    """What was passed over in reading it, a sentence each."""
    parts: list[Part] | None = None
    """The part of the dataset's own split that each clip is in, where the dataset states one."""
    origins: list[str] | None = field(default=None, compare=False)
    """The folder or table that each clip was read from."""

    def __post_init__(self) -> None:
        clips = list(self.clips)
        if any(frames_of(clip) is not None for clip in clips):
            raise DatasetError("a dataset holds video files; give arrays to Recognizer.fit")
        object.__setattr__(self, "clips", list(map(as_clip, clips)))
        for name in ("labels", "groups", "parts", "origins"):
            if (values := getattr(self, name)) is not None and len(values) != len(clips):
                raise DatasetError(f"got {len(clips)} clips and {len(values)} {name}")

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))
