"""What a race is, and how its contenders are timed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import cv2

from kinetrace import _core

from ..machine import CORES
from ..results import Row
from .inputs import Inputs

OURS = "kinetrace"
THREADS = tuple(sorted({1, 2, CORES}))
_MAX_ROUNDS = 15


@dataclass(frozen=True)
class Race:
    """Ways to do one job on the same frames. Each is called with a number of threads."""

    frames: int
    contenders: dict[str, Callable[[int], object]]
    threads: tuple[int, ...] = THREADS


def with_avx2(name: str, run: Callable[[int], object]) -> dict[str, Callable[[int], object]]:
    """The contender, and on a CPU with AVX-512 a second one that is held to AVX2."""

    def held(threads: int) -> object:
        _core.set_cpu_target("avx2")
        try:
            return run(threads)
        finally:
            _core.set_cpu_target("avx512")

    return {name: run, f"{name}, AVX2": held} if _core.cpu_target() == "avx512" else {name: run}


def measure(race: Race, repeats: int, seconds: float = 0) -> list[Row]:
    """A row for each number of threads, with each contender's times and their median.

    Contenders and thread counts take turns, so that a slow spell hits them all. There are at
    least `repeats` rounds, and more until `seconds` have passed.
    """
    runs: dict[int, dict[str, list[float]]] = {
        threads: {name: [] for name in race.contenders} for threads in race.threads
    }
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < repeats or (rounds < _MAX_ROUNDS and time.perf_counter() < deadline):
        for threads in race.threads:
            for name, run in race.contenders.items():
                cv2.setNumThreads(threads)
                start = time.perf_counter()
                run(threads)
                runs[threads][name].append(round(time.perf_counter() - start, 6))
        rounds += 1
    return [
        {
            "threads": threads,
            "frames": race.frames,
            "seconds": {name: statistics.median(times) for name, times in by_name.items()},
            "runs": by_name,
        }
        for threads, by_name in runs.items()
    ]


def at_each_size(case: Callable[[Inputs, str], Race], inputs: Inputs) -> list[Row]:
    plan = inputs.plan
    return [
        {"size": size, **row}
        for size in plan.frames
        for row in measure(case(inputs, size), plan.repeats, plan.race_seconds)
    ]
