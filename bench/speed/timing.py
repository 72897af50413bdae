"""What a case is, and how its contenders are timed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

OURS = "kinetrace"

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


@dataclass(frozen=True)
class Race:
    """Ways to do one job on the same frames. One is named OURS."""

    frames: int
    contenders: dict[str, Callable[[], object]]


def measure(race: Race, *, repeats: int, clock: str) -> dict[str, dict[str, object]]:
    """Each contender's times. They take turns, so that a slow spell hits them all."""
    now = CLOCKS[clock]
    runs: dict[str, list[float]] = {name: [] for name in race.contenders}
    for _ in range(repeats):
        for name, run in race.contenders.items():
            start = now()
            run()
            runs[name].append(now() - start)
    seconds = {name: statistics.median(times) for name, times in runs.items()}
    return {
        name: {
            "seconds": seconds[name],
            "frames_per_second": race.frames / seconds[name],
            "time_over_ours": seconds[name] / seconds[OURS],
            "runs": runs[name],
        }
        for name in runs
    }
