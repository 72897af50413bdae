"""A list of labelled clips."""

from dataclasses import dataclass, field

from kinetrace.video import Clip


@dataclass(frozen=True)
class Dataset:
    """Clips and, in the same order, what is known of each."""

    clips: list[Clip]
    labels: list[str]
    groups: list[str] | None = None
    """The person or source video of each clip, where the dataset states it."""
    notes: list[str] = field(default_factory=list)
    """What was passed over in reading it, a sentence each."""

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))
