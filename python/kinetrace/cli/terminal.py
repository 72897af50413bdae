"""Results on stdout; progress, notes and errors on stderr.

Users' names stay plain text, and the password of a URL is hidden wherever it was typed.
"""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

from kinetrace.errors import redact
from kinetrace.text import clock, printable
from kinetrace.video.footage.loop import StopSignals

if TYPE_CHECKING:
    from kinetrace import evaluation

FAILED = 1
PARTLY_FAILED = 3
_SIGNALLED = 128  # plus the signal's number

_MAY_HOLD_ONE = re.compile(r"(?:--[\w-]+=)?(.*(?:://|:.*@).*)", re.DOTALL)


def say(*cells: object) -> None:
    """One line of results, with a tab between cells."""
    print(*map(printable, cells), sep="\t", flush=True)


def warn(text: str) -> None:
    # In one write, as the threads of several cameras may speak at once.
    print(end=f"{printable(without_passwords(text))}\n", file=sys.stderr, flush=True)


def say_note(note: str) -> None:
    warn(f"note: {note}")


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say_note(note)


def say_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Names in the first column and figures in the others, never wrapped or cut short."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    say()
    for name, *figures in lines:
        padded = [cell.rjust(width) for cell, width in zip(figures, widths[1:], strict=True)]
        say("  ".join([name + " " * (widths[0] - cell_len(name)), *padded]))


def _bars(done: str | MofNCompleteColumn) -> Progress:
    """They show only on a terminal, and vanish at the end."""
    console = Console(stderr=True, soft_wrap=True)
    return Progress(
        "{task.description}",
        BarColumn(),
        done,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),  # keeps results above the bars
    )


@contextmanager
def seconds_bar(stage: str) -> Iterator[Callable[[float, float | None], None]]:
    """Gives a function to call with the seconds done, and with their total if that is known."""
    with _bars("{task.fields[time]}") as bars:
        task = bars.add_task(stage, total=None, time="")
        yield lambda done, total: bars.update(
            task, completed=int(done), total=total, time=clock(done, 0)
        )


@contextmanager
def progress_bars() -> Iterator["evaluation.Progress"]:
    """Gives a function that adds a bar."""
    with _bars(MofNCompleteColumn()) as bars:
        tasks: dict[str, TaskID] = {}

        def add(stage: str, steps: int) -> Callable[[], object]:
            if stage in tasks:  # as each fold's epochs are
                bars.reset(tasks[stage], total=steps)
            else:
                tasks[stage] = bars.add_task(stage, total=steps)
            return partial(bars.advance, tasks[stage])

        yield add


@contextmanager
def stopped_by_signals(stop: Callable[[], object]) -> Iterator[None]:
    """Ctrl-C or SIGTERM calls `stop` and sets the exit status. Ctrl-C after it exits at once."""
    signals = StopSignals(stop, lambda: os._exit(_SIGNALLED + signal.SIGINT))
    with signals.catching(signal.SIGINT, signal.SIGTERM):
        yield
    if signals.received:
        raise typer.Exit(_SIGNALLED + signals.received)


def finish_batch(failed: int, total: int) -> None:
    """Ends with the totals and a status that is not 0, if any clip failed."""
    if not failed:
        return
    if total > 1:
        warn(f"{failed} of {total} clips could not be used and were left out.")
    raise typer.Exit(FAILED if failed == total else PARTLY_FAILED)


def without_passwords(message: str) -> str:
    for match in filter(None, map(_MAY_HOLD_ONE.fullmatch, sys.argv[1:])):
        typed = match[1]
        for spelling in (typed, repr(typed)[1:-1], str(PurePath(typed))):
            message = message.replace(spelling, redact(typed))
    return message
