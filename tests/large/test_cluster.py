"""A real Dask scheduler and workers, each a process on the loopback address."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client
from sklearn.base import clone

from kinetrace import Clip, InputError, Recognizer, VideoError, read_frames, scan_recordings
from kinetrace.extraction import ClusterError, extract_records
from kinetrace.extraction import cluster as client
from kinetrace.extraction.cluster import RemoteTask, check_cluster
from kinetrace.features import GrowthTemplates
from kinetrace.report.clips import ClipSettings
from support.clips import write_clip
from support.extractors import Deadly
from support.scenes import Scene
from support.segments import cut

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask(folder, *arguments):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "DASK_TEMPORARY_DIRECTORY": str(folder),
        # Each restart of a worker takes a second.
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    }
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=folder, env=environment, **quiet) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()


@contextmanager
def scheduler(folder):
    file = folder / "scheduler.json"
    with dask(folder, "scheduler", "--port", "0", "--scheduler-file", file) as process:
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"], process


@pytest.fixture(scope="module")
def workers_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def started(workers_folder):
    with (
        scheduler(workers_folder) as (address, _),
        dask(workers_folder, "worker", address, "--nworkers", "2", "--nthreads", "1"),
        Client(address, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture
def cluster(started):
    started.wait_for_workers(2, timeout=120)
    return started


@pytest.fixture
def address(cluster):
    return cluster.scheduler.address


@pytest.fixture
def extract(tmp_path):
    """Makes files that hold their own names, and gives a stream of their results."""

    def stream(names, cluster):
        for name in names:
            (tmp_path / name).write_text(name)
        needs, paths = {Deadly(str(tmp_path / "log")): ["content"]}, [tmp_path / n for n in names]
        for result in extract_records(needs, paths, jobs=1, cache=False, cluster=cluster):
            yield (
                result
                if isinstance(result, Exception)
                else bytes(result.arrays["content"]).decode()
            )

    return stream


@pytest.mark.parametrize("features", ["motion", "hevc", "stream", "stream-variables"])
def test_features_equal_local_ones_and_reach_the_local_cache(
    run, address, collection, tmp_path, monkeypatch, opened, contents, features
):
    monkeypatch.chdir(collection)
    command = ["extract", "rise/person0.mp4", "slide/person1.mp4", "--features", features, "-o"]
    run(*command, tmp_path / "dask", "--cluster", address)
    run(*command, tmp_path / "warm")
    assert opened == []
    run(*command, tmp_path / "local", "--no-cache")
    assert len(contents(tmp_path / "local")) == 2
    assert (
        contents(tmp_path / "dask") == contents(tmp_path / "warm") == contents(tmp_path / "local")
    )


def test_the_commands_give_the_local_answers(run, address, collection, tmp_path, opened):
    def answers(*options):
        options = ["--no-cache", "--jobs", 1, *options]
        method = ["--method", "growth", "--set", "size=64"]
        run("train", collection, "-o", tmp_path / "model", *method, *options)
        tested = run("evaluate", collection, "--json", *method, *options).stdout
        predicted = run("predict", tmp_path / "model", collection, "--json", *options).stdout
        return (tmp_path / "model").read_bytes(), json.loads(tested)["predictions"], predicted

    remote = answers("--cluster", address)
    assert opened == []
    assert remote == answers()


def test_a_client_is_shared_by_clones_and_left_open(cluster, collection, opened):
    path = collection / "rise/person0.mp4"
    videos, labels = [read_frames(path), Clip(path, 0.1, 0.4)], ["a", "b"]
    expected = GrowthTemplates(size=64, cache=False).transform(videos)
    opened.clear()
    features = clone(GrowthTemplates(size=64, cache=False, cluster=cluster))
    np.testing.assert_array_equal(features.transform(videos), expected)
    model = clone(Recognizer("growth", settings={"size": 64}, cluster=cluster)).fit(videos, labels)
    assert opened == []
    assert model.cluster is features.cluster is cluster
    assert pickle.loads(pickle.dumps(model)).cluster == cluster.scheduler.address
    assert cluster.status == "running"


def test_bad_clips_get_the_local_messages(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.mp4").write_text("not a video")
    remote, local = (
        [repr(error) for error in Recognizer(cluster=where).extract(["text.mp4", "missing.mp4"])]
        for where in (address, None)
    )
    assert remote == local


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs between processes")
def test_a_worker_with_other_files_is_never_believed(
    address, collection, workers_folder, tmp_path, monkeypatch, cache_dir
):
    monkeypatch.chdir(tmp_path)
    clips = [path.read_bytes() for path in sorted(collection.glob("*/*"))]
    for name, ours, theirs in (("other", 0, 1), ("absent", 2, None), ("same", 3, 3)):
        Path(name).write_bytes(clips[ours])
        if theirs:
            (workers_folder / name).write_bytes(clips[theirs])
    paths = [f"/proc/self/cwd/{name}" for name in ("other", "absent", "same")]
    other, absent, same = Recognizer("growth", cluster=address).extract(paths)
    assert "has a different file" in str(other)
    assert "cannot read /proc/self/cwd/absent" in str(absent)
    assert same.arrays["moves"]
    assert len(list(cache_dir.iterdir())) == 1


def test_another_version_or_none_is_refused(cluster, extract, monkeypatch, tmp_path):
    one = [min(cluster.nthreads())]
    for change, undo, cause in (
        ("k.kept, k.__version__ = k.__version__, '0.0'", "k.__version__ = k.kept", "kinetrace 0.0"),
        ("sys.k, sys.modules['kinetrace'] = k, None", "sys.modules['kinetrace'] = sys.k", "import"),
    ):
        cluster.run(exec, f"import sys, kinetrace as k; {change}", {}, workers=one)
        try:
            with pytest.raises(ClusterError, match=f"{one[0]} .*{cause}"):
                list(extract(["a"], cluster))
        finally:
            prelude = "import sys; k = sys.modules['kinetrace']"
            cluster.run(exec, f"{prelude}; {undo}", {}, workers=one)
    with pytest.raises(ClusterError, match="and needs 9"):
        RemoteTask(None, tmp_path, "9", "joined late").run()
    assert not (tmp_path / "log").exists()


def test_few_results_wait_behind_a_slow_clip(address, extract, monkeypatch, tmp_path):
    monkeypatch.setattr(client, "_AHEAD", 3)
    names = ["slow", *map(str, range(20))]
    results = extract(names, address)
    assert next(results) == "slow"
    assert len((tmp_path / "log").read_text().split()) <= 2 * 2 + 3
    assert list(results) == names[1:]


def test_ctrl_c_withdraws_the_waiting_clips(cluster, extract, tmp_path):
    results = extract(["a", *(f"slow{number}" for number in range(30))], cluster)
    assert next(results) == "a"
    timer = threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            list(results)
    finally:
        timer.cancel()
    while cluster.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
        time.sleep(0.1)
    assert len((tmp_path / "log").read_text().split()) < 10


def test_a_dying_worker_loses_no_clip_and_a_deadly_clip_is_named(address, extract):
    names = ["a", "once", "b", "c", "d", "e", "always", "f", "g", "h"]
    results = list(extract(names, address))
    error = results.pop(names.index("always"))
    assert isinstance(error, VideoError)
    assert "always: the process working on it died" in str(error)
    assert results == [name for name in names if name != "always"]


def test_lacking_or_losing_the_workers_or_the_scheduler(extract, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "RESTART_PATIENCE", 0.5)
    with ExitStack() as stack:
        address, process = stack.enter_context(scheduler(tmp_path))
        own = stack.enter_context(Client(address, set_as_default=False, timeout=5))
        with monkeypatch.context() as patch:
            patch.setattr(client, "START_PATIENCE", 0.3)
            with pytest.raises(ClusterError, match="has no workers"):
                check_cluster(own)

        def add_worker():
            stack.enter_context(dask(tmp_path, "worker", address, "--no-nanny", "--nthreads", "1"))
            own.wait_for_workers(1, timeout=120)

        add_worker()
        with pytest.raises(ClusterError, match=r"all the workers were lost.*always"):
            list(extract(["always"], address))
        add_worker()
        results = extract(["a", "slow1", "slow2"], address)
        assert next(results) == "a"
        with monkeypatch.context() as patch:
            patch.setattr(client, "ANSWER_PATIENCE", 0.3)
            process.suspend()
            with pytest.raises(ClusterError, match="the scheduler was lost"):
                check_cluster(own)
        process.kill()
        with pytest.raises(ClusterError, match="the scheduler was lost"):
            list(results)


@pytest.mark.parametrize("listens", [False, True])
def test_no_scheduler_is_one_line(run, collection, tmp_path, monkeypatch, listens):
    monkeypatch.setattr(client, "START_PATIENCE", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        result = run("train", collection, "-o", tmp_path / "m", "--cluster", address, status=1)
    assert result.output == f"error: {address}: no Dask scheduler answers there\n"


@pytest.mark.parametrize("cluster", ["", "127.0.0.1", "127.0.0.1:port", "none://127.0.0.1:1", 7])
def test_what_is_no_address_is_refused(cluster):
    with pytest.raises(InputError, match="address"):
        check_cluster(cluster)


def test_the_extra_is_named(run, collection, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = run("train", collection, "-o", tmp_path / "m", "--cluster", "anywhere", status=1)
    assert "kinetrace[cluster]" in result.output


def test_recordings_are_scanned_on_workers_that_have_their_files(address, tmp_path):
    frames = Scene().wait(1).act("slide", 2).wait(1).frames()
    whole = write_clip(tmp_path / "whole.mp4", frames, options={"g": "50", "sc_threshold": "0"})
    cut(whole, tmp_path / "in" / "door", 1.9)
    changed, _ = cut(whole, tmp_path / "in" / "yard", 1.9)
    options = {"cache": False, "clips": ClipSettings(tmp_path / "clips"), "notify": print}
    door, _ = scan_recordings(None, tmp_path / "in", jobs=1, **options)
    recordings = scan_recordings(None, tmp_path / "in", cluster=address, **options)
    changed.write_bytes(b"other bytes")
    assert list(recordings) == [door]
    assert sum("different file" in (each.failure or "") for each in recordings.summaries) == 2
