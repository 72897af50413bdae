"""Keeping the password of a URL out of messages, wherever on the command line it was typed."""

import re
import sys
from pathlib import PurePath

from kinetrace.errors import redact

_MAY_HOLD_ONE = re.compile(r"(?:--[\w-]+=)?(.*(?:://|:.*@).*)", re.DOTALL)


def without_passwords(message: str) -> str:
    for match in filter(None, map(_MAY_HOLD_ONE.fullmatch, sys.argv[1:])):
        typed = match[1]
        for spelling in (typed, repr(typed)[1:-1], str(PurePath(typed))):
            message = message.replace(spelling, redact(typed))
    return message
