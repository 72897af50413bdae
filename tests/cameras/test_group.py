"""Several cameras on loopback in one process, while things fail."""

import csv
import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from kinetrace import scan
from kinetrace.cameras import named_cameras
from kinetrace.datasets import load_dataset
from kinetrace.video.footage.cores import Cores, Turn
from support.broker import Broker, Subscriber, WebhookServer, wait_until
from support.stream_server import Reply, StreamServer, download

pytestmark = pytest.mark.usefixtures("quick_and_direct")


def spans(events, source):
    return [(e["start"], e["end"]) for e in events if e["source"] == source and e["state"] == "end"]


def test_no_failure_costs_another_camera_an_event(recording, tmp_path):
    """The broker restarts, the webhook hangs, and `gate` is down at first and later locks up."""
    whole = spans([event.to_dict() for event in scan(None, recording, name="a")], "a")
    data, go_on = recording.read_bytes(), threading.Event()

    def halves():
        yield data[: len(data) // 2]
        go_on.wait(60)
        yield data[len(data) // 2 :]

    with ExitStack() as stack:
        broker = stack.enter_context(Broker(tmp_path))
        heard = stack.enter_context(Subscriber(broker))
        hook = stack.enter_context(WebhookServer("hang"))
        servers = {name: StreamServer(Reply(halves(), then="chatter")) for name in ("door", "yard")}
        servers["gate"] = StreamServer(Reply(status=503), login=("ann", "hunter2"))
        lines = [f"mqtt = '{broker.url}'", f"webhook = '{hook.url}'", "timeout = 60"]
        for name, server in servers.items():
            lines.append(f"[cameras.{name}]\naddress = '{stack.enter_context(server).url}'")
        (tmp_path / "c.toml").write_text("\n".join(lines))
        command = ["-m", "kinetrace", "scan", "--cameras", "c.toml", "-o", "e.json", "-j", "1"]
        process = subprocess.Popen(
            [sys.executable, *command], cwd=tmp_path, stderr=subprocess.PIPE, text=True
        )
        stack.callback(process.kill)

        def written():
            return list(map(json.loads, (tmp_path / "e.json").read_text().split("\n")[:-1]))

        def states():
            return {camera: state for (camera, _), state in heard.entities().items()}

        wait_until(lambda: len(heard.events("end")) >= 2)
        assert states()["gate"] == "unavailable"
        broker.stop()
        go_on.set()
        wait_until(lambda: len(written()) == 4)
        broker.start()
        servers["gate"].replies = [Reply(data)]
        wait_until(lambda: len(written()) == 6)
        assert "online" in wait_until(lambda: heard.history("kinetrace/gate/status")[1:])
        servers["gate"].replies = [Reply(status=403)]
        wait_until(lambda: heard.history("kinetrace/gate/status")[-1] == "offline")
        wait_until(lambda: len({event["id"] for event in heard.events("end")}) == 6)
        assert states()["door"] != "unavailable"
        process.send_signal(signal.SIGTERM)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 143
    assert [spans(written(), name) for name in servers] == [whole] * 3
    assert {event["id"] for event in heard.events("end")} == {event["id"] for event in written()}
    assert "6 dropped alerts" in said
    assert "error: gate: access is refused" in said
    assert "hunter2" not in said
    assert "s3cret" not in said


def test_several_addresses_give_one_table_that_trains(run, recording, tmp_path):
    with StreamServer(download(recording.read_bytes())) as server:
        urls = [f"{server.url}?channel={number}" for number in (1, 2)]
        outputs = ["-o", tmp_path / "e.csv", "--clips", tmp_path / "c", "--updates"]
        result = run("scan", *urls, tmp_path / "none.mp4", *outputs, status=3)
    assert "none.mp4: no such file" in result.stderr
    events = list(map(json.loads, result.stdout.splitlines()))
    states = Counter((event["source"].partition("http")[0], event["state"]) for event in events)
    assert [states[name, state] for name in ("", "(2) ") for state in ("start", "end")] == [2] * 4
    text = (tmp_path / "e.csv").read_text("utf-8-sig")
    saved = sorted(map(str, tmp_path.glob("c/*/*.mp4")))
    assert sorted(row["path"] for row in csv.DictReader(text.splitlines())) == saved
    (tmp_path / "e.csv").write_text(text.replace(",,1.000", ",walk,1.000").replace(",,0.", ",a,0."))
    assert len(load_dataset(tmp_path / "e.csv").clips) == len(saved) == 4


def test_the_only_camera_of_a_file_fails_under_its_name(run, tmp_path):
    with StreamServer(Reply(status=403)) as server:
        (tmp_path / "c.toml").write_text(f"cameras.a.address = '{server.url}/t0ken'")
        result = run("scan", "--cameras", tmp_path / "c.toml", status=1)
    assert "error: a: access is refused" in result.stderr
    assert "t0ken" not in result.stderr


def test_a_camera_that_is_still_connecting_is_not_said_to_be_down(run, recording):
    slow = download(recording.read_bytes())
    slow.body, slow.pause = [b"", slow.body], 0.3
    with StreamServer(slow) as server, WebhookServer() as hook:
        run("scan", server.url, "--webhook", hook.url, "--timeout", 60)
    assert [body["up"] for body in hook.bodies if "up" in body] == [True, False]


def test_an_address_that_is_given_twice_is_scanned_once():
    url = "rtsp://ann:hunter2@127.0.0.1/a"
    assert [each.name for each in named_cameras([url, url, "-"], None, {})] == [
        "rtsp://***@127.0.0.1/a",
        "stdin",
    ]


@pytest.mark.parametrize("count", [1, 2])
def test_busy_sources_share_the_cores_in_turn(count):
    cores, order, working, most = Cores(count), [], set(), []

    def work(name):
        for _ in Turn(cores).gate(range(20)):
            working.add(name)
            order.append(name)
            most.append(len(working))
            wait_until(lambda: len(cores._waiting) >= 3 - count or len(order) > 30)
            working.remove(name)

    threads = [threading.Thread(target=work, args=[name]) for name in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert max(most) == count
    assert len(order) == 60
    if count == 1:
        assert order[:24] == order[:3] * 8
