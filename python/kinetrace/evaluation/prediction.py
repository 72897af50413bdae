"""Labels for many videos."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kinetrace.errors import KinetraceError
from kinetrace.extraction import Record
from kinetrace.recognizer import Recognizer
from kinetrace.video import VideoLike

_BATCH = 256  # videos whose features are held at once


class Prediction(NamedTuple):
    label: str
    score: float
    """The model's probability for that label, 0 to 1."""


def predict_each(
    model: Recognizer, videos: Sequence[VideoLike], *, progress: Callable[[], object] | None = None
) -> Iterator[Prediction | KinetraceError]:
    """Each video's label or its error, in order. `progress` is called once a video."""
    for start in range(0, len(videos), _BATCH):
        results = model.extract(videos[start : start + _BATCH], progress=progress)
        records = [result for result in results if not isinstance(result, KinetraceError)]
        predictions = iter(predict_records(model, records))
        for result in results:
            yield result if isinstance(result, KinetraceError) else next(predictions)


def predict_records(model: Recognizer, records: Sequence[Record]) -> list[Prediction]:
    if not records:
        return []
    classes = model.classes_.tolist()
    return [
        Prediction(classes[row.argmax()], float(row.max())) for row in model.predict_proba(records)
    ]
