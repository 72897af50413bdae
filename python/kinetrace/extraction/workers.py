"""An ordered map over worker processes that live for one batch."""

import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import TypeVar

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

Task = TypeVar("Task")
Result = TypeVar("Result")

# The workers already fill the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_QUEUED_PER_WORKER = 16


def map_in_processes(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    workers: int,
    on_crash: Callable[[Task], Result],
) -> Generator[Result]:
    """Yield `function(task)` for each task, in order.

    When a worker dies, the first unfinished task is run again alone, and the rest go to new
    workers. A task that also kills its own process yields `on_crash(task)`.
    """
    done = 0
    while done < len(tasks):
        try:
            for result in _map(function, tasks[done:], workers):
                done += 1
                yield result
        except BrokenProcessPool:
            try:
                [result] = _map(function, tasks[done : done + 1], 1)
            except BrokenProcessPool:
                result = on_crash(tasks[done])
            done += 1
            yield result


def _map(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int
) -> Generator[Result]:
    # Ctrl-C is the parent's to answer. It stops the workers on its way out.
    pool = ProcessPoolExecutor(
        workers,
        env=_ONE_THREAD,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    submitted = (pool.submit(function, task) for task in tasks)
    queue: deque[Future[Result]] = deque()
    try:
        queue.extend(islice(submitted, workers * _QUEUED_PER_WORKER))
        while queue:
            result = queue[0].result()
            queue.popleft()
            queue.extend(islice(submitted, 1))
            yield result
    finally:
        pool.shutdown(kill_workers=bool(queue))
