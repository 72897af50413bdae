"""A trained model, which scores a window's arrays and can be shared by threads."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from kinetrace.errors import InputError
from kinetrace.extraction import Record
from kinetrace.measures.base import Meter
from kinetrace.results import Prediction
from kinetrace.storage import Arrays

if TYPE_CHECKING:
    from kinetrace.recognizer.estimator import Recognizer


@dataclass(frozen=True, eq=False)
class Model:
    _recognizer: "Recognizer"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model. No code in the file is run, and damage raises `ModelError`."""
        from kinetrace.recognizer.estimator import Recognizer

        return cls(Recognizer.load(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file. An existing file is replaced only by a whole new one."""
        self._recognizer.save(path)

    @property
    def classes(self) -> tuple[Any, ...]:
        return tuple(self._recognizer.classes_.tolist())

    @property
    def clip_seconds(self) -> float | None:
        """The median length of the training clips, if the model has it."""
        return self._recognizer.clip_seconds_

    def meters(self) -> list[Meter]:
        """New meters, ready to be pushed frames. Raises `InputError` if the model cannot scan."""
        extractors = self._recognizer.features_.extractors()
        meters = [extractor.fresh() for extractor in extractors if isinstance(extractor, Meter)]
        if len(meters) < len(extractors):
            raise InputError(
                f"a {self._recognizer.method_.features_name} model reads what a clip's own file "
                "stores, and cannot scan; train one with the method motion"
            )
        for meter in meters:
            meter.prepare()
        return meters

    def judge(self, arrays: Arrays) -> Prediction:
        """What the model makes of one window, from the joined arrays of all its meters."""
        extractors = frozenset(self._recognizer.features_.extractors())
        return self._recognizer.recognize([Record(extractors, arrays)])[0]
