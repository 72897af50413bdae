"""Other people's tools, each in an environment of its own, as they bring their own OpenCV."""

import subprocess
import sys
from pathlib import Path

from . import ROOT


def peer_python(requirement: str) -> Path:
    """A Python that has `requirement`, such as "name==1.0". The first call installs it."""
    folder = ROOT / "build/peers" / requirement.replace("==", "-")
    python, installed = folder / "bin/python", folder / "installed"
    if not installed.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "--no-compile", requirement], check=True
        )
        installed.touch()
    return python
