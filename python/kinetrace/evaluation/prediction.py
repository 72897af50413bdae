"""Labels for many videos."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kinetrace.errors import KinetraceError
from kinetrace.extraction import Record
from kinetrace.recognizer import Prediction, Recognizer
from kinetrace.video import VideoLike

__all__ = ["Prediction", "predict_each", "predict_records"]

_BATCH = 256  # videos whose features are held at once


def predict_each(
    model: Recognizer, videos: Sequence[VideoLike], *, progress: Callable[[], object] | None = None
) -> Iterator[Prediction | KinetraceError]:
    """Each video's label or its error, in order. `progress` is called once a video."""
    for start in range(0, len(videos), _BATCH):
        results = model.extract(videos[start : start + _BATCH], progress=progress)
        records = [result for result in results if not isinstance(result, KinetraceError)]
        predictions = iter(model.recognize(records))
        for result in results:
            yield result if isinstance(result, KinetraceError) else next(predictions)


def predict_records(model: Recognizer, records: Sequence[Record]) -> list[tuple[Any, float]]:
    """Each clip's most probable class and its probability. None is unknown."""
    classes = model.classes_.tolist()
    return [(classes[row.argmax()], float(row.max())) for row in model.predict_proba(records)]
