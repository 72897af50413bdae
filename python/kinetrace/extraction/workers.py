"""One clip's task, and ordered maps over workers that live for one batch."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from kinetrace.errors import KinetraceError, VideoError
from kinetrace.measures.base import Extractor
from kinetrace.storage import Arrays
from kinetrace.video import VideoLike
from kinetrace.video.clip import frames_of

Outcome = Arrays | KinetraceError

Item = TypeVar("Item")
Result = TypeVar("Result")

# The workers already fill the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Results a worker may get ahead of a slow task that comes before them.
_AHEAD = 32
_POLL_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Task:
    extractor: Extractor
    video: VideoLike
    key: str | None
    """What `KeyMaker` gave, if it was asked."""

    @property
    def name(self) -> str:
        return str(self.video) if frames_of(self.video) is None else "a video array"

    def run(self) -> Outcome:
        try:
            arrays = self.extractor(self.video)
        except KinetraceError as error:
            # A new error, because the old one's traceback holds the clip's frames.
            return type(error)(*error.args)
        # As they come from the cache, so that no sum or output depends on where they came from.
        return {name: np.asarray(array, order="C") for name, array in arrays.items()}

    def crashed(self) -> Outcome:
        return VideoError(
            f"{self.name}: the process working on it died, perhaps for lack of memory"
        )


def map_in_threads(
    function: Callable[[Item], Result], tasks: Sequence[Item], workers: int
) -> Generator[Result]:
    """Yield `function(task)` for each task, in order. Stopping waits for the tasks under way."""
    pool = ThreadPoolExecutor(max(workers, 1))
    try:
        yield from _in_order(lambda task: pool.submit(function, task), tasks, workers)
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_processes(
    function: Callable[[Item], Result],
    tasks: Sequence[Item],
    workers: int,
    on_crash: Callable[[Item], Result],
    poll: Callable[[], object] = lambda: None,
) -> Generator[Result]:
    """Yield `function(task)` for each task, in order. While waiting it calls `poll`, to raise.

    When a worker dies, the first unfinished task is run again alone, and the rest go to new
    workers. A task that also kills its own process yields `on_crash(task)`.
    """
    from joblib.externals.loky import BrokenProcessPool

    done = 0
    while done < len(tasks):
        try:
            for result in _map(function, tasks[done:], workers, poll):
                done += 1
                yield result
        except BrokenProcessPool:
            try:
                [result] = _map(function, tasks[done : done + 1], 1, poll)
            except BrokenProcessPool:
                result = on_crash(tasks[done])
            done += 1
            yield result


def _map(
    function: Callable[[Item], Result],
    tasks: Sequence[Item],
    workers: int,
    poll: Callable[[], object],
) -> Generator[Result]:
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers, initializer=die_with_parent, initargs=(os.getpid(),), env=_ONE_THREAD
    )

    def submit(task: Item) -> Future[Result]:
        with interrupts_held():
            future: Future[Result] = pool.submit(function, task)
        return future

    left = len(tasks)
    try:
        for result in _in_order(submit, tasks, workers, poll):
            left -= 1
            yield result
    finally:
        pool.shutdown(kill_workers=left > 0)


def _in_order(
    submit: Callable[[Item], Future[Result]],
    tasks: Sequence[Item],
    workers: int,
    poll: Callable[[], object] = lambda: None,
) -> Iterator[Result]:
    waiting = deque(tasks)
    queue: deque[Future[Result]] = deque()
    running: set[Future[Result]] = set()
    while waiting or queue:
        # loky cannot stop cleanly with more than this many tasks unfinished.
        while waiting and len(running) < 2 * workers and len(queue) < _AHEAD * workers:
            queue.append(submit(waiting.popleft()))
            running.add(queue[-1])
        if queue[0].done():
            running.discard(queue[0])
            yield queue.popleft().result()
        else:
            running = wait(running, _POLL_SECONDS, return_when=FIRST_COMPLETED).not_done
            poll()


def die_with_parent(parent: int) -> None:
    """Makes this process exit once `parent` is gone. One that was killed stops nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Workers started in the block never see Ctrl-C. It is the parent's to answer."""
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker

    # Starting either tracker unblocks the signal, so they start first.
    resource_tracker.ensure_running()
    loky_resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
