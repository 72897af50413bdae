"""Keeping the password of a URL out of messages, wherever on the command line it was typed."""

import re
import sys
from collections.abc import Callable
from pathlib import PurePath

from typer import BadParameter

from kinetrace.video.footage import redact

_MAY_HOLD_ONE = re.compile(r"(?:--[\w-]+=)?(.*(?:://|:.*@).*)", re.DOTALL)


def without_passwords(message: str) -> str:
    for match in filter(None, map(_MAY_HOLD_ONE.fullmatch, sys.argv[1:])):
        typed = match[1]
        for spelling in (typed, repr(typed)[1:-1], str(PurePath(typed))):
            message = message.replace(spelling, redact(typed))
    return message


def number(kind: type[int | float], low: float | None = None) -> Callable[[str], float]:
    """Reads an option. Typer's own message would repeat a URL that took its value's place."""

    def read(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            whole = "whole " if kind is int else ""
            raise BadParameter(f"'{redact(text)}' is not a {whole}number") from None
        if low is not None and value < low:
            raise BadParameter(f"{value} is less than {low}")
        return value

    return read
