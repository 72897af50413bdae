"""What kinetrace counts on in other libraries, where its absence would raise no error."""

import subprocess
import sys

import pytest

from kinetrace.report import write_report
from kinetrace.video import Clip
from support.reports import made_up_evaluation

PROGRAM = """
import numpy, threadpoolctl
with threadpoolctl.threadpool_limits(1):
    print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="NumPy may use Accelerate on macOS")
def test_threadpoolctl_can_limit_the_blas_of_numpy():
    """Otherwise `jobs` would not hold it. A new process has no other library's BLAS."""
    command = [sys.executable, "-c", PROGRAM]
    assert subprocess.check_output(command, text=True) == "{1}\n"


def test_jinja_escapes_the_names_in_a_report(tmp_path):
    """The other tests of reports need a browser, which tests/floors.py does not install."""
    evaluation = made_up_evaluation(["<walk>", "run"], [Clip(tmp_path / "gone.mp4")])
    write_report(tmp_path / "report.html", evaluation)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;walk&gt;" in page
    assert "<walk>" not in page
