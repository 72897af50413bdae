"""The time to import kinetrace, beside the libraries that it cannot do without."""

import compileall
import subprocess
import sys
from pathlib import Path

import kinetrace

from ..results import Row
from .inputs import Inputs
from .timing import OURS, Race, measure

NEEDED = "numpy, av"


def imports(inputs: Inputs) -> list[Row]:
    def importing(names: str) -> None:
        subprocess.run([sys.executable, "-c", f"import {names}"], check=True)

    compileall.compile_dir(Path(kinetrace.__file__).parent, quiet=1)  # as pip does
    contenders = {NEEDED: lambda _: importing(NEEDED), OURS: lambda _: importing(OURS)}
    return measure(Race(0, contenders, threads=(1,)), 5 * inputs.plan.repeats)
