"""`scan`, which checks its arguments and opens the model and the source."""

import math
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

from kinetrace.checks import check_number
from kinetrace.errors import DtypeError, InputError
from kinetrace.scanning.events import Namer
from kinetrace.scanning.regions import Region, RegionLike
from kinetrace.scanning.scanner import Scan
from kinetrace.scanning.windows import Judge
from kinetrace.video.footage import FootageLike, open_footage

if TYPE_CHECKING:
    from kinetrace.recognizer import Recognizer

ModelLike: TypeAlias = "Recognizer | str | os.PathLike[str] | None"

_LONGEST_PAUSE = 24 * 3600


def scan(
    model: ModelLike,
    source: FootageLike,
    *,
    fps: float | None = None,
    ignore: Iterable[RegionLike] = (),
    min_duration: float = 0.5,
    pause: float = 0.5,
    min_area: float = 0.002,
    window: float | None = None,
    nearest: bool = False,
    timeout: float = 10.0,
    give_up: float | None = None,
    certificate: str | os.PathLike[str] | None = None,
    keep: bool = False,
    notify: Callable[[str], None] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Scan:
    """The events in long or live video, as they finish.

    Args:
        model: a `Recognizer` or its file, or None to find movement without naming it.
        source: a file, an array at `fps` frames a second, a pipe, or an RTSP or HTTP address.
        ignore: regions `(x, y, width, height)`, in pixels or as text such as "0,0,25%,10%".
        min_duration: the seconds that an event must last.
        pause: the seconds of stillness that end an event.
        min_area: the share of the picture that must move.
        window: the seconds that the model sees at once. By default, as long as its training clips.
        nearest: name the nearest class even for movement unlike any.
        timeout: the seconds of silence after which a stream is opened again.
        give_up: the seconds without video after which a stream is an error. None waits for ever.
        certificate: the file of the one certificate that an https or rtsps camera must show.
        keep: let `Scan.excerpt` give the frames of the latest event.
        notify: called with a line of text when the source is lost, back or damaged.
        progress: called with the seconds scanned, for each frame.
    """
    regions = [Region(given) for given in ([ignore] if isinstance(ignore, str) else ignore)]
    check_number("min_duration", min_duration, 0, math.inf)
    check_number("pause", pause, 0, _LONGEST_PAUSE)
    check_number("min_area", min_area, 0, 1)
    judge = None if model is None else Judge(_trained(model), window)
    name = Namer(judge.classes, judge.window, nearest) if judge else Namer(None, 0, nearest)
    footage = open_footage(
        source,
        fps=fps,
        timeout=timeout,
        give_up=give_up,
        certificate=certificate,
        keep=keep,
        notify=notify,
    )
    return Scan(footage, judge, name, regions, min_area, pause, min_duration, progress)


def _trained(model: ModelLike) -> "Recognizer":
    from kinetrace.recognizer import Recognizer

    if isinstance(model, str | os.PathLike):
        return Recognizer.load(model).set_params(jobs=1)  # type: ignore[no-any-return]
    if not isinstance(model, Recognizer):
        raise DtypeError(f"model must be a Recognizer, a path or None, not {type(model).__name__}")
    if not hasattr(model, "classes_"):
        raise InputError("the model has not been trained")
    return model
