"""Which events to hear of: by their label, their score and the zones that they were in."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinetrace.checks import check_number
from kinetrace.errors import DtypeError, InputError
from kinetrace.results import Box, Event
from kinetrace.video.clip import Size
from kinetrace.video.regions import Length

PolygonLike: TypeAlias = "str | Iterable[float | str] | Iterable[Iterable[float | str]]"

# The seconds for which an announced event may fail the choice, as its label wavers.
_GRACE = 2.0
# A zone is looked for in the picture on a grid of this many rows and columns.
_GRID = (90, 160)


@dataclass
class _Open:
    told: Event | None = None
    """The latest message that was passed on, unless that was an end."""
    withdrawals: int = 0


class Selection:
    """Passes on the messages of the events that were chosen.

    An event is announced once it qualifies. A threshold is held against its best window, and a
    zone against all that it has been in, so neither a falling mean nor leaving the zone takes it
    back. It is withdrawn only if it proves to be something else.

    Args:
        only: the labels to hear of. None of them means all.
        thresholds: for some labels, the least `top_score`.
        zones: names, of which an event must have been in one.
    """

    def __init__(
        self,
        only: Iterable[object] | None = (),
        thresholds: Mapping[str, float] | None = None,
        zones: Iterable[str] | None = (),
    ) -> None:
        if not isinstance(thresholds, Mapping | None):
            raise DtypeError(f'thresholds must be like {{"fall": 0.7}}, not {thresholds!r}')
        self._only, self._zones = _names(only), _names(zones)
        self._thresholds = {
            str(label): check_number(f"the threshold of {label}", least, 0, 1)
            for label, least in (thresholds or {}).items()
        }
        self._open: dict[str, _Open] = {}

    def check_labels(self, labels: Collection[str]) -> tuple[str, ...]:
        """Gives those that it may pass on. Raises `InputError` if it names any other."""
        for option, named in (("only", self._only), ("threshold", self._thresholds)):
            if lacking := set(named).difference(labels):
                raise InputError(
                    f"--{option} names {min(lacking)!r}, which no event of this scan can be; "
                    f"the labels are {', '.join(labels)}"
                )
        return tuple(label for label in labels if not self._only or label in self._only)

    def push(self, event: Event) -> list[Event]:
        """Takes a scan's next message. An end that had no start is given none."""
        ends, chosen = event.state == "end", self._chooses(event)
        if ends and event.id not in self._open:
            return [event] * chosen
        entry = self._open.pop(event.id) if ends else self._open.setdefault(event.id, _Open())
        told = entry.told
        if chosen:
            # An id that has had its end is not used again.
            entry.told = event = replace(event, id=event.id + "+" * entry.withdrawals)
            return [event] if told else [replace(event, state="start"), *[event] * ends]
        if told and (ends or event.end - told.end >= _GRACE):
            entry.told, entry.withdrawals = None, entry.withdrawals + 1
            return [replace(told, state="end", confirmed=False)]
        return []

    def _chooses(self, event: Event) -> bool:
        return (
            event.confirmed
            and (not self._only or event.label in self._only)
            and max(event.score, event.top_score) >= self._thresholds.get(event.label, 0)
            and (not self._zones or not self._zones.isdisjoint(event.zones))
        )


def _names(given: object) -> set[str]:
    """Several, one or None."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return set(map(str, given))
    return set() if given is None else {str(given)}


class Zone:
    """A named polygon, with corners in the source's pixels or in percent."""

    def __init__(self, name: str, polygon: PolygonLike) -> None:
        if not (isinstance(name, str) and name.strip()):
            raise InputError(f"a zone's name must be some text, not {name!r}")
        self.name, fields = name, _fields(polygon)
        lengths = list(filter(None, map(Length.parse, fields)))
        if len(lengths) < max(len(fields), 6) or len(lengths) % 2:
            raise InputError(
                f"the zone {name} needs three or more corners X,Y in pixels or percent, such as "
                f"0,0,50%,0,50%,100%, not {','.join(fields)!r}"
            )
        self.corners = list(zip(lengths[::2], lengths[1::2], strict=True))
        self._masks: dict[tuple[Size, Size], NDArray[np.bool_]] = {}

    def check_in_picture(self, size: Size) -> None:
        x, y = self._shares(size).T
        if abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 * size[0] * size[1] <= 1:
            raise InputError(
                f"the zone {self.name} encloses no pixel; give its corners in order around it, "
                "and write shares with a %"
            )
        if not self.mask(size, _GRID).any():
            raise InputError(
                f"the zone {self.name} lies outside the picture of {size[1]}x{size[0]}"
            )

    def holds_feet(self, box: Box, size: Size) -> bool:
        """Whether the middle of the box's lower edge, kept within the picture, is in the zone."""
        x, y = (
            min(max(place, 0.5), side - 0.5) / side
            for place, side in ((box.x + box.width / 2, size[1]), (box.y + box.height, size[0]))
        )
        return bool(self._holds(x, y, size))

    def mask(self, size: Size, grid: Size) -> NDArray[np.bool_]:
        """Its cells in a grid over the picture. One too small for any has those of its corners."""
        if (size, grid) not in self._masks:
            y, x = ((np.arange(cells) + 0.5) / cells for cells in grid)
            mask = self._masks[size, grid] = self._holds(x, y[:, None], size)
            if not mask.any():
                shares = self._shares(size)[:, ::-1]
                mask[tuple((shares[(shares < 1).all(axis=1)] * grid).astype(int).T)] = True
        return self._masks[size, grid]

    def _shares(self, size: Size) -> NDArray[np.float64]:
        return np.array([(x.share_of(size[1]), y.share_of(size[0])) for x, y in self.corners])

    def _holds(self, x: ArrayLike, y: ArrayLike, size: Size) -> NDArray[np.bool_]:
        """A point is inside if a ray from it crosses an odd number of sides."""
        corners, inside = self._shares(size).tolist(), np.zeros(np.broadcast(x, y).shape, bool)
        for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], corners[0]], strict=True):
            if y0 != y1:
                crossing = x0 + np.subtract(y, y0) * (x1 - x0) / (y1 - y0)
                inside ^= (np.less(y, y0) != np.less(y, y1)) & np.less(x, crossing)
        return inside


def _fields(polygon: object) -> list[str]:
    if isinstance(polygon, Iterable) and not isinstance(polygon, str):
        return [field for part in polygon for field in _fields(part)]
    return str(polygon).split(",")


def as_zones(given: Mapping[str, PolygonLike] | None) -> Sequence[Zone]:
    if not isinstance(given, Mapping | None):
        raise DtypeError(f'zones must be like {{"door": [(0, 0), (9, 0), (9, 9)]}}, not {given!r}')
    return [Zone(name, polygon) for name, polygon in (given or {}).items()]


def parse_zone(text: str) -> tuple[str, list[tuple[str, str]]]:
    """`door=X,Y,X,Y,...` as an item of `zones`."""
    name, _, polygon = text.rpartition("=")
    if not name.strip():
        raise InputError(f"a zone is NAME=X,Y,X,Y,X,Y, such as door=0,0,90,0,90,200, not {text!r}")
    zone = Zone(name.strip(), polygon)
    return zone.name, [(str(x), str(y)) for x, y in zone.corners]


def parse_threshold(text: str) -> tuple[str, float]:
    """`fall=0.7` as an item of `thresholds`."""
    label, _, number = text.rpartition("=")
    least = Length.parse(number)
    if not label.strip() or least is None or least.share_of(1) > 1:
        raise InputError(f"a threshold is LABEL=P, from 0 to 1, such as fall=0.7, not {text!r}")
    return label.strip(), least.share_of(1)
