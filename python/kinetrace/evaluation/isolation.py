"""Running a job in a process of its own, so that the memory it takes is its own too."""

import itertools
import os
import re
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar, cast

from joblib.externals.loky.backend import get_context

from kinetrace.evaluation.batch import Progress
from kinetrace.extraction.workers import die_with_parent, interrupts_held

Result = TypeVar("Result")

_SECONDS_TO_STOP = 5


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "linux":  # where getrusage would also count the parent's peak
        [kibibytes] = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
        return int(kibibytes) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_new_process(job: Callable[[Progress], Result], progress: Progress, name: str) -> Result:
    """`job(progress)`, with its progress and its errors passed back."""
    receiver, sender = Pipe(duplex=False)
    process = get_context("loky").Process(target=_serve, args=(job, sender, os.getpid()))
    stages = []
    try:
        with sender, interrupts_held():
            process.start()
        while True:
            try:
                kind, value = receiver.recv()
            except EOFError:
                raise ChildProcessError(
                    f"the process running {name} died, perhaps for lack of memory"
                ) from None
            if kind == "stage":
                stages.append(progress(*value))
            elif kind == "step":
                stages[value]()
            else:
                process.join(_SECONDS_TO_STOP)
                if kind == "error":
                    raise value
                return cast(Result, value)
    finally:
        if process.is_alive():
            process.terminate()
            process.join()
        receiver.close()


def _serve(job: Callable[[Progress], object], sender: Connection, parent: int) -> None:
    die_with_parent(parent)
    # Unwinding stops the job's workers and removes its unfinished files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    numbers = itertools.count()

    def progress(stage: str, steps: int) -> Callable[[], object]:
        sender.send(("stage", (stage, steps)))
        return partial(sender.send, ("step", next(numbers)))

    try:
        sender.send(("result", job(progress)))
    except Exception as error:
        error.add_note(traceback.format_exc())
        sender.send(("error", error))
