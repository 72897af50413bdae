"""What a recording's path says: when it began, and which camera took it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath

# The year comes first. With the day or the month first, nothing says which.
_DATE = r"(?P<year>(?:19|20)\d\d)(?P<d>[-_./]?)(?P<month>[01]\d)(?P=d)(?P<day>[0-3]\d)"
_FRACTION = r"(?:(?:[.,]|(?<=\d{6})|-(?=\d{6}(?!\d)))(?P<fraction>\d{6}|\d{3}|(?<=[.,])\d))?"
_TIME = (
    r"(?P<hour>[012]\d|\d(?=[.:]))(?P<t>[-_.:h]?)(?P<minute>[0-5]\d)(?:(?P=t)|m)(?P<second>[0-5]\d)"
    rf"{_FRACTION}(?!\d)s?(?:\s?(?P<half>[ap]m)(?![a-z]))?"
    r"(?P<zone>\s?(?:z|utc|gmt)(?![a-z]|[+-]\d\d?(?!\d))|\s?(?:utc|gmt)[+-]\d\d?(?::?\d\d)?"
    r"|\+[01]\d:?[0134][05](?!\d)|-[01]\d:[0134][05])?"
)
# An end in six digits is not microseconds, if it follows a start in six digits.
_COMPACT = r"(?P<hour>[012]\d)(?P<minute>[0-5]\d)(?P<second>[0-5]\d)(?=[-_]\d{6}(?!\d))"
_BETWEEN = r"(?:[-_ t.]{0,3}|[_ ]at[_ ])"
_FOLDERS = r"(?:[^/]+/){0,3}?"
_HOUR = r"/?(?P<hour>[012]\d)/"
_FORMS = [
    re.compile(rf"(?<!\d){form}(?=[^/]*$)", re.IGNORECASE)
    for form in (
        _DATE + "[-_]" + _COMPACT,
        _DATE + _BETWEEN + _TIME,
        r"(?P<unix>1[2-9]\d{8}|2[0-4]\d{8})(?:\.?(?P<fraction>\d{6}|\d{3}))?(?!\d)",
        # Frigate: 2027-01-01/12/yard/00.00.mp4, always in UTC.
        rf"{_DATE}{_HOUR}(?P<keep>(?P<frigate>[^/]+/))(?P<minute>[0-5]\d)\.(?P<second>[0-5]\d)$",
        # motionEye: 2027-01-01/12-00-00.mp4. Dahua: 2027-01-01/001/dav/12/12.00.00-12.05.00.dav.
        rf"{_DATE}/(?P<keep>{_FOLDERS}(?:[^/]*[^/\d])??){_TIME}",
        # A file a minute: 20270101/12/00.mp4, or 2027010112/00M00S.mp4.
        rf"{_DATE}{_HOUR}(?P<minute>[0-5]\d)(?:[-_.m]?(?P<second>[0-5]\d)s?)?$",
        rf"{_DATE}{_BETWEEN}(?P<hour>[012]\d)[-_.:h]?(?P<minute>[0-5]\d)$",
    )
]
# What follows the start and differs from file to file: the end, and then Reolink's flags and size,
# Hikvision's serial number or Dahua's tags.
_END = re.compile(
    r"^(?:[-_~ ]{1,3}|[-_ ]to[-_ ])"
    r"(?:(?:(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d[-_ t]?)?[012]\d[-_.:]?[0-5]\d[-_.:]?[0-5]\d|\d{10})"
    r"(?!\d)(?:(?:_\d)?(?:_[\da-f]{5,})+$|(?:\[[^]]*\])+$)?",
    re.IGNORECASE,
)
_DATE_FOLDERS = re.compile(
    r"(?<![^/])(?:19|20)\d\d(?:[-_./]?[01]\d(?:[-_./]?[0-3]\d(?:[-_/]?[012]\d(?=/))?)?)?/"
)
_LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)
_CAMERA_WORD = re.compile(r"(?:cam(?:era)?|ch(?:an(?:nel)?)?|ipc|view|\d\.)[-_ #]?$", re.IGNORECASE)


@dataclass(frozen=True)
class Name:
    time: datetime | None
    """Without a zone, it is the time on the recorder's own clock."""
    camera: str
    """The path without what changes from one of a camera's files to the next."""
    number: int | None = None
    """A number that was taken out of `camera`, as it may count the files."""

    @property
    def short_camera(self) -> str:
        """The last part of `camera` that has a word or a number in it."""
        parts = (re.sub(r"[\W_]+", "_", part).strip("_") for part in self.camera.split("/")[::-1])
        return next(filter(None, parts), "video")


def read_name(path: PurePath) -> Name:
    text = path.with_suffix("").as_posix()
    for form in _FORMS:
        if (match := form.search(text)) and (time := _time(match.groupdict())):
            kept = re.sub(rf"(?<=/){time.hour:02}/$", "", match.groupdict().get("keep") or "")
            # Xiaomi puts the minute before Unix seconds, and Reolink marks summer time.
            before = re.sub(r"\d\dM\d\dS_$|DST$", "", text[: match.start()])
            after = _END.sub("", text[match.end() :])
            return _numbered(time, f"{before}{kept}*", after, least_digits=3)
    return _numbered(None, text.removesuffix(path.stem), path.stem, least_digits=1)


def _numbered(time: datetime | None, fixed: str, rest: str, least_digits: int) -> Name:
    fixed, match = _DATE_FOLDERS.sub("", fixed), _LAST_NUMBER.fullmatch(rest)
    if match and least_digits <= len(match[2]) < 20 and not _CAMERA_WORD.search(match[1]):
        return Name(time, f"{fixed}{match[1]}#{match[3]}", int(match[2]))
    return Name(time, fixed + rest)


def _time(found: dict[str, str | None]) -> datetime | None:
    fraction = timedelta(seconds=float(f"0.{found.get('fraction') or 0}"))
    if unix := found.get("unix"):
        return datetime.fromtimestamp(int(unix), UTC) + fraction
    fields = ("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = (int(found.get(field) or 0) for field in fields)
    if half := found.get("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm")
    with suppress(ValueError):
        zone = UTC if found.get("frigate") else _zone(found.get("zone"))
        return datetime(year, month, day, hour, minute, second, tzinfo=zone) + fraction
    return None


def _zone(text: str | None) -> tzinfo | None:
    if not text or not (offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", text)):
        return UTC if text else None
    shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return timezone(shift if offset[1] == "+" else -shift)


def instants(time: datetime, zone: tzinfo | None) -> list[float]:
    """The Unix times that a clock's reading may mean, in `zone` or else on this computer.

    It has two in the hour that is repeated when summer time ends, and none in the one left out.
    """
    if time.tzinfo:
        return [time.timestamp()]
    both = {time.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(t for t in both if datetime.fromtimestamp(t, zone).replace(tzinfo=None) == time)


def on_clock(time: float, zone: tzinfo | None) -> datetime:
    """A Unix time with the zone's offset at that time. It is fixed, so seconds can be added."""
    moment = datetime.fromtimestamp(time, UTC).astimezone(zone)
    return moment.astimezone(timezone(moment.utcoffset() or timedelta()))
