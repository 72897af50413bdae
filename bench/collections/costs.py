"""The time and memory of whole commands, each from an empty cache."""

import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from kinetrace.files import ScratchFolder

from ..results import Row
from .clips import CLASSES, write_collection

COUNTS = (1000, 10_000)


class Run(NamedTuple):
    title: str
    arguments: str
    cache_size: str = ""


RUNS = {
    "train": Run("`train`", "train clips -o model.ktm"),
    "evaluate": Run("`evaluate`, five folds, a cache of 300 MB", "evaluate clips", "300MB"),
}


def measure(name: str, quick: bool) -> list[Row]:
    rows = []
    for count in (20, 200) if quick else COUNTS:
        with ScratchFolder() as folder:
            write_collection(folder / "clips", count, 4 if quick else CLASSES)
            rows.append({"clips": count, **run_command(RUNS[name], folder)})
    return rows


def run_command(run: Run, folder: Path) -> Row:
    """Memory is the greatest sum over the command and its workers, sampled five times a second."""
    cache = folder / "cache"
    settings = {"KINETRACE_CACHE": str(cache), "KINETRACE_CACHE_SIZE": run.cache_size}
    command = [sys.executable, "-m", "kinetrace", *run.arguments.split()]
    start, spent, peak = time.perf_counter(), _cpu_seconds(), 0
    with psutil.Popen(
        command, cwd=folder, env=os.environ | settings, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"`kinetrace {run.arguments}` failed")
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": _cpu_seconds() - spent,
        "peak_bytes": peak,
        "cache_bytes": sum(file.stat().st_size for file in cache.glob("*")),
    }


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
