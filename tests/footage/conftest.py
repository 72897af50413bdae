import pytest


@pytest.fixture(autouse=True)
def _in_every_test(quick_and_direct):
    pass
