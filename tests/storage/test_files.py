import os
import subprocess
import sys

import pytest

from kinetrace import OutputError
from kinetrace.files import ScratchFolder, atomic_write, check_writable, remove_leftovers


def write_then_fail(path, error):
    with atomic_write(path) as file:
        file.write(b"half")
        raise error


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), OutputError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, error, raised):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(raised):
        write_then_fail(path, error)
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert real.read_bytes() == b"new"
    assert real.stat().st_mode & 0o777 == 0o600


def test_checking_makes_nothing_and_names_the_cause(tmp_path):
    check_writable(tmp_path / "new" / "deeper" / "model")
    assert not list(tmp_path.iterdir())
    with pytest.raises(OutputError, match="it is a folder"):
        check_writable(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="Not a directory"):
        check_writable(tmp_path / "file" / "model")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OutputError, match="not a regular file"):
        check_writable(tmp_path / "pipe")


def test_what_a_killed_run_left_is_removed_and_what_a_live_one_holds_is_not(tmp_path):
    code = (
        "import sys, pathlib; from kinetrace.files import *\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "with ScratchFolder(folder) as scratch, atomic_write(folder / 'model'):\n"
        "    (scratch / 'entry').touch(); print(flush=True); input()"
    )
    own = {tmp_path / "notes.partial", tmp_path / "kinetrace-mine.scratch"}
    for path in own:
        path.touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as process:
        process.stdout.readline()
        remove_leftovers(tmp_path)
        assert len(set(tmp_path.iterdir()) - own) == 2
        process.kill()
    with atomic_write(tmp_path / "model") as file, ScratchFolder(tmp_path):
        file.write(b"new")
    assert set(tmp_path.iterdir()) - own == {tmp_path / "model"}
