import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import resource
import numpy as np
import kinetrace

frames = np.zeros((5, 1440, 1920), np.uint8)
for spare in range(8, 240, 16):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), resource.RLIM_INFINITY))
    try:
        kinetrace.encode_features(frames)
    except MemoryError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps the address space")
def test_too_little_memory_for_the_encoder_is_an_error_and_no_crash():
    command = [sys.executable, "-c", PROGRAM]
    assert "refused" in subprocess.check_output(command, text=True, timeout=120)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="MALLOC_PERTURB_ is glibc's")
def test_no_result_depends_on_what_new_memory_holds():
    """glibc fills new memory with the complement of the value: here grey, then black."""
    command = [sys.executable, Path(__file__).parents[1] / "sweep_encoder.py"]
    grey, black = (
        subprocess.check_output(command, env=os.environ | {"MALLOC_PERTURB_": value}).splitlines()
        for value in ("128", "255")
    )
    assert len(grey) == 130
    assert grey == black
