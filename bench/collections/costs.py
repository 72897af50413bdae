"""The time and memory of `kinetrace train`, from an empty cache."""

import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from kinetrace.files import ScratchFolder

from ..results import Row
from .clips import CLASSES, write_collection

COUNTS = (1000, 10_000)
ARGUMENTS = "train clips -o model.ktm"


def measure(quick: bool) -> list[Row]:
    rows = []
    for count in (20, 200) if quick else COUNTS:
        with ScratchFolder() as folder:
            write_collection(folder / "clips", count, 4 if quick else CLASSES)
            rows.append({"clips": count, **_train(folder)})
    return rows


def _train(folder: Path) -> Row:
    """Memory is the greatest sum over the command and its workers, sampled five times a second."""
    cache = folder / "cache"
    settings = {"KINETRACE_CACHE": str(cache), "KINETRACE_CACHE_SIZE": ""}
    command = [sys.executable, "-m", "kinetrace", *ARGUMENTS.split()]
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
        raise SystemExit(f"`kinetrace {ARGUMENTS}` failed")
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": _cpu_seconds() - spent,
        "peak_bytes": peak,
        "cache_bytes": sum(file.stat().st_size for file in cache.glob("*")),
    }


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
