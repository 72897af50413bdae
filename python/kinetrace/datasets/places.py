"""Words for where a clip was filmed, which recur in names just as people do."""

from collections.abc import Iterable

_PLACES = frozenset(
    """
    attic balcony barn basement bathroom beach bedroom bridge building cafe campus canteen carpark
    cellar city classroom clinic corridor court courtyard dining door doorway driveway entrance
    factory farm field floor forest garage garden gate grass gym hall hallway home hospital house
    indoors inside kitchen lab laboratory lake lawn library lift living livingroom lobby location
    lounge mall market office outdoors outside park parking patio pitch playground plaza pool porch
    road roof room school shop sidewalk site square stadium stage staircase stairs station store
    street studio terrace track warehouse workshop yard backyard
    """.split()  # noqa: SIM905
)


def are_places(names: Iterable[str | None]) -> bool:
    """Whether most of the different names are. One alone may be a surname, such as Park."""
    distinct = {name.replace(" ", "").rstrip("0123456789") for name in names if name}
    return 2 * len(distinct & _PLACES) > len(distinct)
