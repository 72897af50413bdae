"""URLs as people type them."""

import os
import re
from urllib.parse import quote, unquote_to_bytes

from kinetrace.errors import VideoError, redact

SCHEMES = ("rtsp", "rtsps", "http", "https")
_SCHEME = re.compile(r"\s*([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_HOST = re.compile(r"(\[[0-9a-f:.]+(?:%\w+)?\]|[\w.-]+)(?::\d{0,5})?(?=[/?#]|\Z)", re.IGNORECASE)
_ADDRESS = re.compile(r"\[.*|\d+(?:\.\d+){3}|localhost", re.IGNORECASE)


def is_url(source: object) -> bool:
    """Whether this is text of the form `scheme://...` that names no existing file."""
    return isinstance(source, str) and bool(_SCHEME.match(source)) and not os.path.lexists(source)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def normalized(url: str) -> str:
    """The URL as FFmpeg needs it, with what is special in its password escaped."""
    scheme, _, rest = url.strip().partition("://")
    if scheme.lower() not in SCHEMES:
        raise VideoError(f"{redact(url)}: a URL must start with {'://, '.join(SCHEMES)}://")
    start = _host_start(url, rest)
    user, colon, password = rest[: max(start - 1, 0)].partition(":")
    login = f"{_escaped(user)}{colon}{_escaped(password)}@" if start else ""
    # After an =, a # is part of a password and starts no fragment.
    path, equals, values = rest[start:].partition("=")
    place = path + equals + values.replace("#", "%23")
    return f"{scheme.lower()}://{login}{quote(os.fsencode(place), '!#$%&()*+,/:;=?@[]|')}"


def _escaped(text: str) -> str:
    return quote(unquote_to_bytes(os.fsencode(text)), "")


def _host_start(url: str, rest: str) -> int:
    authority = re.split("[/?#]", rest)[0]
    standard = authority.rfind("@") + 1
    starts = [standard]
    if ":" in authority:
        starts += [at.end() for at in re.finditer("@", rest) if at.start() > len(authority)]
    hosts = {start: host[1] for start in starts if (host := _HOST.match(rest, start))}
    if not hosts:
        raise VideoError(f"{redact(url)}: the URL has no valid host and port")
    addresses = [start for start, host in hosts.items() if _ADDRESS.fullmatch(host)]
    if len(hosts) == 1 or addresses:
        return (addresses or list(hosts))[0]
    if "." in hosts.get(standard, ""):
        return standard
    # A guess could send a part of the password to a stranger.
    raise VideoError(
        f"{redact(url)}: cannot tell which @ comes before the host; write any other as %40, "
        "and / ? # in a password as %2F %3F %23"
    )
