import shutil
import subprocess

import pytest

from kinetrace.alerts import sender
from kinetrace.results import Event
from support.broker import PATIENCE


@pytest.fixture(autouse=True)
def quick_and_patient(monkeypatch):
    """A retry comes at once, and a busy machine makes nothing time out."""
    monkeypatch.setattr(sender, "FIRST_DELAY", 0.01)
    monkeypatch.setattr(sender, "LAST_DELAY", 0.02)
    monkeypatch.setattr(sender, "TIMEOUT", PATIENCE)
    monkeypatch.setattr(sender, "CLOSE_WAIT", PATIENCE)


@pytest.fixture
def event():
    def make(id, state="end", label="fall", source="door", **more):
        return Event(1.0, 2.0, label, 0.9, 1.5, id=str(id), source=source, state=state, **more)

    return make


@pytest.fixture
def certificate(tmp_path):
    """The files of a self-signed certificate for 127.0.0.1, and of its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    files = tmp_path / "server.pem", tmp_path / "server.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=home"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([*command.split(), *more], check=True, capture_output=True)
    return files
