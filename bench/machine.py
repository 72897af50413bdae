"""When, on what and with which code a benchmark ran. Linux only."""

import platform
import subprocess
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from joblib import cpu_count

from kinetrace import __version__, _core

from . import ROOT

CORES: int = cpu_count()
_PACKAGES = ("numpy", "opencv-python-headless", "av", "scikit-learn")


def describe_run() -> dict[str, str]:
    git = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.run(git, cwd=ROOT, capture_output=True, text=True).stdout.strip()
    cpu = proc_fields("cpuinfo").get("model name", platform.machine())
    memory = int(proc_fields("meminfo")["MemTotal"].split()[0]) / 2**20
    return {
        "started": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
        "hardware": f"{cpu}, {CORES} cores, {memory:.0f} GiB, {platform.system()}",
        "kinetrace": f"{__version__} ({commit or 'no commit'}), `{_core.cpu_target()}` target",
        "versions": ", ".join(
            [f"Python {platform.python_version()}", *(f"{p} {version(p)}" for p in _PACKAGES)]
        ),
    }


def proc_fields(name: str) -> dict[str, str]:
    lines = (line.partition(":") for line in Path("/proc", name).read_text().splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}
