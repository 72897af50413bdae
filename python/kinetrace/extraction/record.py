"""What extraction gives for a clip."""

from dataclasses import dataclass

from kinetrace.measures.base import Extractor
from kinetrace.storage import Arrays


@dataclass(frozen=True, eq=False)
class Record:
    """One clip's extracted arrays. Transformers and `Recognizer` take it in place of the clip."""

    extractors: frozenset[Extractor]
    arrays: Arrays

    def load(self, *names: str) -> Arrays:
        """At least these arrays. A record may have left them on disk."""
        return self.arrays
