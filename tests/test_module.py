import sys

import pytest

from dist.module import check_module
from kinetrace import _core


@pytest.mark.skipif(sys.platform != "linux", reason="reads an ELF file")
def test_the_module_exports_only_its_entry_point_and_needs_only_system_libraries():
    check_module(_core.__file__)


def test_x265_is_the_pinned_release():
    assert _core.x265_version().startswith("3.5")
