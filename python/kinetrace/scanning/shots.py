"""Cutting a stretch of movement where the picture jumps, as at a cut or a light switched on."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import numpy as np

from kinetrace import _core
from kinetrace.growth_inputs import DEFAULT_THRESHOLD
from kinetrace.motion.movement import LONGEST_REPEAT
from kinetrace.scanning.activity import Moment
from kinetrace.video.clip import Pixels

# A jump changes this many times as many pixels as any frame within reach of it, and then some.
_FACTOR, _REACH, _LEAST_SHARE = 1.45, 5, 0.003
_REPEAT_SHARE = 0.0003


def split_shots(moments: Iterable[Moment]) -> Iterator[Iterator[Moment]]:
    for _, shot in groupby(_numbered(moments), key=lambda pair: pair[0]):
        yield (moment for _, moment in shot)


def _numbered(moments: Iterable[Moment]) -> Iterator[tuple[int, Moment]]:
    changes = deque([0.0] * 2 * _REACH, maxlen=2 * _REACH + 1)
    waiting: deque[list[Moment]] = deque([[]] * _REACH)
    number = 0
    for change, picture in chain(_pictures(moments), [(0.0, list[Moment]())] * _REACH):
        changes.append(change)
        waiting.append(picture)
        around = max(change for index, change in enumerate(changes) if index != _REACH)
        number += changes[_REACH] > _FACTOR * around + _LEAST_SHARE
        yield from ((number, moment) for moment in waiting.popleft())


def _pictures(moments: Iterable[Moment]) -> Iterator[tuple[float, list[Moment]]]:
    """Each picture's change and its frames. Beside its own repeats, any picture would be a jump."""
    first, frames = 0.0, list[Moment]()
    for moment in moments:
        change = _changed(frames[-1].view.grey, moment.view.grey) if frames else 0.0
        lasted = moment.start - frames[0].start if frames else 0
        if frames and (first < _LEAST_SHARE or change > _REPEAT_SHARE or lasted > LONGEST_REPEAT):
            yield first, frames
            first, frames = change, []
        frames.append(moment)
    if frames:
        yield first, frames


def _changed(before: Pixels, after: Pixels) -> float:
    mask = np.empty((1, *after.shape), np.uint8)
    _core.foreground(after[np.newaxis], before.astype(np.float32), DEFAULT_THRESHOLD, 0, mask, 1)
    return float(np.count_nonzero(mask) / mask.size)
