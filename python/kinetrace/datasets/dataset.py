"""A list of labelled clips."""

from dataclasses import dataclass, field
from typing import Literal

from kinetrace.video import Clip

Part = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Dataset:
    """Clips and, in the same order, what is known of each."""

    clips: list[Clip]
    labels: list[str]
    groups: list[str] | None = None
    """The person or source video of each clip, where the dataset states it."""
    notes: list[str] = field(default_factory=list)
    """What was passed over in reading it, a sentence each."""
    parts: list[Part] | None = None
    """The part of the dataset's own split that each clip is in, where the dataset states one."""

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))
