"""Runs tests in a new environment with the oldest dependencies that pyproject.toml allows.

Usage: python tests/floors.py [EXTRA]... [NAME==VERSION]...

Each extra adds its packages and its tests. NAME==VERSION takes the place of that package's floor.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

from kinetrace import _core

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ["hypothesis", "psutil", "pytest"]
# Between them, these reach every base dependency.
BASE_TESTS = [
    "test_dependencies.py",
    "cli/test_evaluate.py",
    "cli/test_extract.py",
    "drawing/test_panels.py",
    "learning/test_classifiers.py",
]
EXTRA_TESTS = {
    "cluster": ["large/test_cluster.py"],
    "torch": ["models/test_released.py", "neural/test_dataset.py", "neural/test_networks.py"],
    "pretrained": ["neural/test_fusion.py", "neural/test_pretrained.py"],
}


def floors(extras):
    """The lowest version of each package that kinetrace and these extras require."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = (line for extra in extras for line in project["optional-dependencies"][extra])
    lines = [*project["dependencies"], *optional]
    return dict(re.match(r"([\w.-]+)>=([\d.]+)", line).groups() for line in lines)


def install(folder, pins):
    """Returns the new environment's Python. The compiled core is the one that is built already."""
    venv.create(folder, clear=True, symlinks=True)
    python = folder / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *pins, *TOOLS], check=True)
    package = Path(sysconfig.get_path("platlib", "venv", {"platbase": folder})) / "kinetrace"
    shutil.copytree(ROOT / "python/kinetrace", package)
    shutil.copy(_core.__file__, package)
    return python


def main(*arguments):
    extras = [word for word in arguments if "==" not in word]
    versions = floors(extras) | dict(word.split("==") for word in arguments if "==" in word)
    pins = [f"{name}=={version}" for name, version in versions.items()]
    print("Testing with", *pins, flush=True)
    python = install(ROOT / "build/floors" / "-".join(["base", *extras]), pins)
    tests = [*BASE_TESTS, *(test for extra in extras for test in EXTRA_TESTS[extra])]
    command = [python, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", *tests]
    variables = os.environ | {"KINETRACE_DATA": ""}  # tests on the public data take minutes
    return subprocess.run(command, cwd=ROOT / "tests", env=variables, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
