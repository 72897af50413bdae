import pytest

from kinetrace.video.footage import live


@pytest.fixture(autouse=True)
def _quick_and_direct(monkeypatch):
    monkeypatch.setattr(live, "FIRST_DELAY", 0.02)
    monkeypatch.setenv("no_proxy", "*")
