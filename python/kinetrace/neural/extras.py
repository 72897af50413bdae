"""The packages that kinetrace's extras install."""

from importlib.util import find_spec

from kinetrace.errors import MissingExtraError


def require_extra(extra: str, *packages: str) -> None:
    """Raise `MissingExtraError` unless all of `packages` are installed. None is imported."""
    missing = [package for package in packages if find_spec(package) is None]
    if missing:
        raise MissingExtraError(
            f"this method needs {', '.join(missing)}: pip install 'kinetrace[{extra}]'"
        )
