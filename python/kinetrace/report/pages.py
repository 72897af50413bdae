"""Filling a template in. Jinja2 enters here, and only when a page is written."""

import os

from kinetrace._version import __version__
from kinetrace.files import Kind, write_output
from kinetrace.text import clock, counted, duration, printable


def write_page(path: str | os.PathLike[str], template: str, **values: object) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kinetrace.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_spelled_out,
    )
    environment.filters |= {
        "clock": clock,
        "counted": counted,
        "duration": duration,
        "percent": "{:.1%}".format,
    }
    pieces = environment.get_template(template).generate(version=__version__, **values)
    with write_output(path, Kind.REPORT) as file:
        file.writelines(piece.encode() for piece in pieces)


def _spelled_out(value: object) -> object:
    """What a macro returns is markup, whose own values have been through here."""
    return value if hasattr(value, "__html__") else printable(value)
