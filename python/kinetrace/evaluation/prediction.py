"""Labels for many videos."""

from collections.abc import Callable, Iterator, Sequence

from kinetrace.errors import KinetraceError
from kinetrace.recognizer import Recognizer
from kinetrace.results import Prediction
from kinetrace.video import VideoLike

# Videos whose features are held at once. A cluster needs more to keep its workers busy.
_BATCH, _CLUSTER_BATCH = 256, 1024


def predict_each(
    model: Recognizer, videos: Sequence[VideoLike], *, progress: Callable[[], object] | None = None
) -> Iterator[Prediction | KinetraceError]:
    """Each video's label or its error, in order. `progress` is called once a video."""
    size = _BATCH if model.cluster is None else _CLUSTER_BATCH
    for start in range(0, len(videos), size):
        results = model.extract(videos[start : start + size], progress=progress)
        records = [result for result in results if not isinstance(result, KinetraceError)]
        predictions = iter(model.recognize(records))
        for result in results:
            yield result if isinstance(result, KinetraceError) else next(predictions)
