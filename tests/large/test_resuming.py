"""Commands that are killed, or run out of disk, and are given again."""

import random
import resource
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from kinetrace.files import tidy_once

# Features go to disk and to worker processes, as those of a large collection do.
MAIN = """
from kinetrace.extraction import batch
batch._BYTES_WORTH_PROCESSES = batch.MAX_HELD_BYTES = 0
from kinetrace.cli import main
main()
"""
COMMANDS = {
    "train": ["-o", "out/result", "--method", "growth"],
    "evaluate": ["--predictions", "out/result", "--method", "growth", "--folds", "2"],
    "extract": ["-o", "out", "--features", "motion"],
}


@pytest.fixture(params=COMMANDS)
def command(request, collection, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [request.param, str(collection), *COMMANDS[request.param], "--jobs", "1"]


@pytest.fixture
def expected(command, run, contents, tmp_path):
    """What an undisturbed run writes. An older result is then put in its place."""
    run(*command, "--no-cache")
    whole = contents((tmp_path / "out").rename(tmp_path / "whole"))
    (tmp_path / "out").mkdir()
    if command[0] != "extract":
        (tmp_path / "out/result").write_bytes(older(*whole.values()))
    return whole


def older(result):
    """Another output of the same kind, as no other file would be replaced."""
    return b"".join(result.splitlines(keepends=True)[:6])


def assert_whole(found, expected):
    for name, content in found.items():
        assert name.suffix == ".partial" or content in (older(expected[name]), expected[name])


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_after_a_kill(command, expected, run, contents, tmp_path, cache_dir, opened):
    total = 8 if command[0] == "extract" else 16  # A clip's fingerprint is an entry too.
    entries = total - 8 + random.Random(command[0]).randint(1, 5)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, "-c", MAIN, *command, "--jobs", "2"], **quiet) as process:
        while len(list(cache_dir.glob("*.features"))) < entries:
            assert process.poll() is None
            time.sleep(0.005)
        workers = process.children(recursive=True)
        process.kill()
    assert workers
    deadline = time.monotonic() + 30
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert_whole(contents(tmp_path / "out"), expected)

    opened.clear()
    tidy_once.cache_clear()  # as in a new process
    run(*command)
    assert len(opened) <= total - entries
    assert contents(tmp_path / "out") == expected
    assert [path.suffix for path in cache_dir.iterdir()] == [".features"] * total


@contextmanager
def no_file_over(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_after_writes_fail(command, expected, run, contents, tmp_path, cache_dir):
    before = contents(tmp_path / "out")
    with no_file_over(200):
        result = run(*command, status=1)
    assert "cannot be written" in result.stderr.splitlines()[-1]
    assert contents(tmp_path / "out") == before
    assert not any(cache_dir.iterdir())
    run(*command)
    assert contents(tmp_path / "out") == expected
