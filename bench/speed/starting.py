"""The time to import kinetrace and to predict, beside the libraries that it cannot do without."""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import kinetrace

from .. import ROOT
from ..results import Row
from .inputs import Inputs
from .timing import OURS, Race, measure

NEEDED, PREDICT = "numpy, av", "predict"
_MODELS = ROOT / "tests/models"


def imports(inputs: Inputs) -> list[Row]:
    def importing(names: str) -> None:
        subprocess.run([sys.executable, "-c", f"import {names}"], check=True)

    def predicting(_: int) -> None:
        files = _MODELS / "v1/motion_following.ktm", _MODELS / "walk.mp4"
        with tempfile.TemporaryDirectory() as cache:
            subprocess.run(
                [sys.executable, "-m", "kinetrace", PREDICT, *files],
                env=os.environ | {"KINETRACE_CACHE": cache},
                stdout=subprocess.DEVNULL,
                check=True,
            )

    compileall.compile_dir(Path(kinetrace.__file__).parent, quiet=1)  # as pip does
    contenders = {NEEDED: lambda _: importing(NEEDED), OURS: lambda _: importing(OURS)}
    return measure(
        Race(0, contenders | {PREDICT: predicting}, threads=(1,)), 5 * inputs.plan.repeats
    )
