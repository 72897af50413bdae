"""Ctrl-C and SIGTERM for a command that has something to finish first."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

_SIGNALLED = 128
# `timeout` and other wrappers pass one signal on twice.
_ECHO_SECONDS = 0.05


@contextmanager
def stopped_by_signals(stop: Callable[[], object]) -> Iterator[None]:
    """A signal calls `stop` and sets the exit status. Ctrl-C after it exits at once."""
    received: list[tuple[int, float]] = []

    def answer(number: int, _: object) -> None:
        if not received:
            received.append((number, time.monotonic()))
            stop()
        elif number == signal.SIGINT and time.monotonic() - received[0][1] > _ECHO_SECONDS:
            os._exit(_SIGNALLED + number)

    before = {number: signal.signal(number, answer) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        raise typer.Exit(_SIGNALLED + received[0][0])
