"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int], Callable[[], object]]
"""Called with a stage's name and number of steps. What it returns is called after each step."""


def no_progress(stage: str, steps: int) -> Callable[[], object]:
    return lambda: None
