"""One clip's extraction, as it is handed to a thread, a process or another machine."""

from dataclasses import dataclass

import numpy as np

from kinetrace.errors import KinetraceError, VideoError
from kinetrace.measures.base import Extractor
from kinetrace.storage import Arrays
from kinetrace.video import VideoLike
from kinetrace.video.clip import frames_of

Outcome = Arrays | KinetraceError


@dataclass(frozen=True, eq=False)
class Task:
    extractor: Extractor
    video: VideoLike
    key: str | None
    """What `KeyMaker` gave, if it was asked."""

    @property
    def name(self) -> str:
        return str(self.video) if frames_of(self.video) is None else "a video array"

    def run(self) -> Outcome:
        try:
            arrays = self.extractor(self.video)
        except KinetraceError as error:
            # A new error, because the old one's traceback holds the clip's frames.
            return type(error)(*error.args)
        # As they come from the cache, so that no sum or output depends on where they came from.
        return {name: np.asarray(array, order="C") for name, array in arrays.items()}

    def crashed(self) -> Outcome:
        return VideoError(
            f"{self.name}: the process working on it died, perhaps for lack of memory"
        )
