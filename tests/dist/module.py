"""The compiled module, as Linux's dynamic linker sees it."""

import re
import subprocess

SYSTEM_LIBRARIES = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libstdc++"}


def read(module, *tool):
    return subprocess.check_output([*tool, module], text=True).splitlines()


def check_module(module):
    exported = [line.split()[-1] for line in read(module, "nm", "-D", "--defined-only")]
    assert exported == ["PyInit__core"], exported
    headers = read(module, "readelf", "--segments", "--dynamic", "--wide")
    [stack] = [line.split() for line in headers if "GNU_STACK" in line]
    assert stack[6] == "RW", stack
    needed = set(re.findall(r"Shared library: \[(lib[^.]*)", "".join(headers)))
    assert "libc" in needed
    assert needed <= SYSTEM_LIBRARIES, needed
