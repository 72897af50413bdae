"""A method's settings and other values, as they are typed on the command line."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from kinetrace.errors import InputError

_LISTS = ("channels",)
_TEXTS = ("encoder", "fingerprint")


def parse_settings(assignments: Iterable[str], **named: str | None) -> dict[str, object]:
    """The value of each `NAME=VALUE`, and those of `named` that were given."""
    settings: dict[str, object] = {k: v for k, v in named.items() if v is not None}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'")
        name = name.lower().replace("-", "_")
        if name in settings:
            raise InputError(f"the setting '{name}' is given twice")
        if name in _TEXTS:
            settings[name] = text
        elif name in _LISTS or "," in text:
            settings[name] = [_value(item) for item in comma_list(text)]
        else:
            settings[name] = _value(text)
    return settings


def share_settings(
    settings: Mapping[str, object], methods: Sequence[str]
) -> list[dict[str, object]]:
    """For each method, the settings that it has. One that no method has is refused."""
    from kinetrace.methods import Method
    from kinetrace.neural.recipes import SETTING_NAMES

    known = [
        [*method.features().setting_names(), *(SETTING_NAMES if method.is_network else ())]
        for method in map(Method.parse, methods)
    ]
    anywhere = dict.fromkeys(name for names in known for name in names)
    if unknown := settings.keys() - anywhere:
        raise InputError(
            f"there is no setting {min(unknown)!r} in {' or '.join(methods)}; "
            f"the settings are {', '.join(anywhere)}"
        )
    return [{k: v for k, v in settings.items() if k in names} for names in known]


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _value(text: str) -> object:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"none": None, "true": True, "false": False}.get(text.lower(), text)
