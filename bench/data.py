"""The public data that the benchmarks read."""

import os
from pathlib import Path


def data_files(pattern: str) -> list[Path]:
    """The files in $KINETRACE_DATA that match a glob pattern, sorted. There is at least one."""
    folder = os.environ.get("KINETRACE_DATA")
    files = sorted(Path(folder).glob(pattern)) if folder else []
    if not files:
        raise SystemExit(f"set KINETRACE_DATA to the folder that holds {pattern}")
    return files
