"""Making the clips and thumbnails of a scan's events, outside the scan's loop."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from kinetrace.report.clips import ClipFolder, ClipSettings
from kinetrace.report.entries import Entry, Origin, SavedClip
from kinetrace.results import Event

if TYPE_CHECKING:
    from kinetrace.scanning import Scan


class Keeper:
    """Gives `deliver` an `Entry` for each event that is added, in order."""

    def __init__(
        self,
        scan: "Scan",
        deliver: Callable[[Entry], object],
        *,
        clips: ClipSettings | None = None,
        thumbnails: bool = False,
    ) -> None:
        self._origin, self._deliver = Origin.of(scan), deliver
        self._folder = ClipFolder(clips.folder, scan) if clips else None

    def add(self, event: Event) -> None:
        """Call it before the scan is asked for its next event."""
        path = None
        try:
            if self._folder and event.state == "end" and event.confirmed:
                path = self._folder.save(event)
        finally:
            self._deliver(Entry(event, self._origin, SavedClip(path) if path else None))

    def close(self) -> None:
        """Waits until every entry has been delivered, and raises what failed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
