"""Against a real Mosquitto, as a subscriber and Home Assistant would see it."""

import io
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from kinetrace.alerts import Mqtt, mqtt, sender
from kinetrace.errors import InputError, MissingExtraError
from kinetrace.video.views import View
from support.broker import Broker, Subscriber, wait_until

DOOR = {"door": ["fall", "fight"]}
FALL = "kinetrace/door/label/fall"
NOISE = View(np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8), 0, ())


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


@pytest.fixture
def heard(broker):
    with Subscriber(broker) as subscriber:
        yield subscriber


def shows(heard, state, entity=("door", "fall")):
    heard.wait(lambda: heard.entities().get(entity) == state)


def ids(events):
    return list(dict.fromkeys(event["id"] for event in events))


def test_an_event_arrives_with_its_sensor_and_snapshot(broker, heard, event):
    sent = [event(1, "start"), event(1)]
    with Mqtt(broker.url, DOOR) as alerts:
        shows(heard, "unavailable")
        alerts.set_available("door", True)
        shows(heard, "OFF")
        alerts.send(sent[0], NOISE)
        shows(heard, "ON")
        seen = heard.entities()
        assert seen["door", "fight"] == "OFF"
        assert Image.open(io.BytesIO(seen["door", "Snapshot"])).size == (160, 120)
        alerts.send(sent[1])
        shows(heard, "OFF")
    shows(heard, "unavailable")
    assert heard.events() == [one.to_dict() for one in sent]
    order = [(topic.split("/")[-1], payload == b"ON") for topic, payload in heard.messages]
    assert order.index(("snapshot", False)) < order.index(("fall", True))
    assert alerts.dropped == 0


@pytest.mark.parametrize(
    ("steps", "changes"),
    [
        ("1:start 2:start 1:end", "OFF ON"),
        ("1:start 2:start 1:end 2:end", "OFF ON OFF"),
        ("1:end 2:end", "OFF ON OFF ON OFF"),
        ("1:start 1:update:fight", "OFF ON OFF"),
        ("1:start:fight 1:end", "OFF ON OFF"),
        ("1:start 1:withdrawn", "OFF ON OFF"),
        ("1:start:fight 1:withdrawn", "OFF"),
        ("1:start down up", "OFF ON OFF"),
    ],
)
def test_a_sensor_is_on_while_any_event_of_its_label_lasts(broker, heard, event, steps, changes):
    with Mqtt(broker.url, DOOR) as alerts:
        for step in steps.split():
            id, *rest = step.replace("withdrawn", "end").split(":")
            if rest:
                alerts.send(event(id, *rest, confirmed="withdrawn" not in step))
            else:
                alerts.set_available("door", step == "up")
        alerts.send(event("last", label="other", source="elsewhere"))
        heard.wait(lambda: "last" in ids(heard.events()))
        assert heard.history(FALL) == changes.split()
    heard.wait(lambda: heard.history(FALL)[-1] == "OFF")


def test_events_wait_for_a_broker_that_is_restarted(broker, heard, event):
    notes = []
    with Mqtt(broker.url, DOOR, notes.append) as alerts:
        for id in range(60):
            alerts.send(event(id, "start"))
            alerts.send(event(id))
            if id == 20:
                heard.wait(heard.events)
                broker.stop()
            if id == 40:
                wait_until(lambda: notes)
                broker.start()
    heard.wait(lambda: "59" in ids(heard.events("end")))
    assert sorted(ids(heard.events("end")), key=int) == list(map(str, range(60)))
    assert alerts.dropped == 0
    assert [note.endswith("is working now") for note in notes] == [False, True]


def test_a_dropped_end_is_counted_and_leaves_no_sensor_on(broker, heard, event, monkeypatch):
    monkeypatch.setattr(sender, "MAX_MESSAGES", 5)
    notes = []
    with Mqtt(broker.url, DOOR, notes.append) as alerts:
        alerts.send(event(0, "start"))
        heard.wait(lambda: heard.events() and not alerts._queue)
        broker.stop()
        wait_until(lambda: notes)
        for id in range(12):
            alerts.send(event(id, label="fight" if id else "fall"))
        broker.start()
        heard.wait(lambda: "11" in ids(heard.events()))
        shows(heard, "OFF")
    assert ids(heard.events("end")) == ["7", "8", "9", "10", "11"]
    assert alerts.dropped == 7
    assert any("dropped 7 finished events" in note for note in notes)


def test_a_frozen_broker_is_timed_out(broker, heard, event, monkeypatch):
    notes = []
    with Mqtt(broker.url, DOOR, notes.append) as alerts:
        alerts.send(event(0))
        heard.wait(heard.events)
        broker.process.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as patch:
            patch.setattr(sender, "TIMEOUT", 0.05)
            alerts.send(event(1))
            assert "did not answer" in wait_until(lambda: notes)[0]
        broker.process.send_signal(signal.SIGCONT)
        heard.wait(lambda: ids(heard.events()) == ["0", "1"])
        shows(heard, "OFF")


def test_it_announces_itself_again_to_a_new_broker_and_to_home_assistant(broker, event):
    with Mqtt(broker.url, DOOR) as alerts:
        alerts.send(event(1, "start"))
        wait_until(lambda: not alerts._queue)
        broker.stop(forget=True)
        broker.start()
        with Subscriber(broker) as heard:
            shows(heard, "ON")
            heard.messages.clear()
            heard.publish("homeassistant/status", "online")
            shows(heard, "ON")


def test_states_are_repeated_before_they_expire(broker, heard, monkeypatch):
    expiry, heartbeat = mqtt.EXPIRY, mqtt.HEARTBEAT
    monkeypatch.setattr(mqtt, "HEARTBEAT", 0)
    with Mqtt(broker.url, DOOR):
        heard.wait(lambda: heard.messages.count((FALL, b"OFF")) >= 2)
    configs = [json.loads(text) for topic, text in heard.messages if "binary_sensor" in topic]
    assert [config["expire_after"] for config in configs] == [expiry] * 2
    assert expiry > 2 * heartbeat


CRASH = """
import sys
from kinetrace.alerts import Mqtt
from kinetrace.results import Event
alerts = Mqtt(sys.argv[1], {"door": ["fall", "fight"]})
alerts.send(Event(0, 1, "fall", 1, 0, state="start"))
input()
"""


def test_a_crash_shows_as_unavailable_and_a_restart_as_off(broker, heard):
    with subprocess.Popen([sys.executable, "-c", CRASH, broker.url], stdin=subprocess.PIPE) as run:
        try:
            shows(heard, "ON")
        finally:
            run.kill()
    shows(heard, "unavailable")
    before = len(heard.messages)
    with Mqtt(broker.url, DOOR) as alerts:
        alerts.set_available("door", True)
        shows(heard, "OFF")
    after = [payload for _, payload in heard.messages[before:]]
    assert after.index(b"OFF") < after.index(b"online")


@pytest.mark.parametrize("other", ["yard", "door"])
def test_two_scans_share_a_broker(broker, heard, event, other):
    notes = []
    with Mqtt(broker.url, DOOR, notes.append) as first:
        first.set_available("door", True)
        shows(heard, "OFF")
        with Mqtt(broker.url, {other: DOOR["door"]}, notes.append) as second:
            second.send(event(1, source=other))
        first.send(event(2))
        heard.wait(lambda: ids(heard.events()) == ["1", "2"])
        shows(heard, "OFF")
        if other == "yard":
            shows(heard, "unavailable", ("yard", "fall"))
            assert heard.history("kinetrace/door/status") == ["offline", "online"]
    assert not notes


def test_any_name_stays_text_and_has_its_own_topics(broker, heard, event):
    names = [
        "a/b",
        "a_b",
        "a+b",
        "#",
        "{{ 1 }}'\"",
        "Tür",
        "Tur",
        "门",
        "窗",
        "",
        "status",
        "x" * 999,
    ]
    sources = {name: ["a/b", "a_b"] for name in names} | {"door": names}
    with Mqtt(f"{broker.url}/home/ü", sources) as alerts:
        for name in sources:
            alerts.set_available(name, True)
        alerts.send(event(1, "start", "a/b", "#"))
        heard.wait(heard.events)
        seen = heard.entities()
    pairs = {(name, label) for name in sources for label in [*sources[name], "Snapshot"]}
    assert seen.keys() == pairs
    assert [pair for pair in pairs if seen[pair] not in ("OFF", None)] == [("#", "a/b")]
    configs = {t: json.loads(text) for t, text in heard.messages if not t.startswith("home/ü/")}
    assert len({config["unique_id"] for config in configs.values()}) == len(pairs)
    for topic, config in configs.items():
        assert re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII)
        assert not [key for key in config if "template" in key]


def test_a_password_is_taken_as_typed_and_never_shown(tmp_path, event, monkeypatch):
    password, notes = "p@ss:wo/#rd?ü", []
    with Broker(tmp_path, login=("me", password)) as broker, Subscriber(broker) as heard:
        with Mqtt(f"mqtt://me:{password}@127.0.0.1:{broker.port}", DOOR) as alerts:
            alerts.send(event(1))
        heard.wait(heard.events)
        monkeypatch.setattr(sender, "CLOSE_WAIT", 0)
        with Mqtt(f"mqtt://me:wrong@127.0.0.1:{broker.port}", DOOR, notes.append) as alerts:
            alerts.send(event(2))
            wait_until(lambda: notes)
    name = f"mqtt://127.0.0.1:{broker.port}"
    assert notes == [
        f"{name}: refused the connection (not authorized); keeping events and trying again",
        f"{name}: dropped 1 finished event so far",
    ]
    assert b"p@ss" not in b"".join(payload for _, payload in heard.messages)


def test_tls_is_verified(tmp_path, certificate, event, monkeypatch):
    notes = []
    with Broker(tmp_path, tls=certificate) as broker, Subscriber(broker) as heard:
        with Mqtt(broker.url, DOOR, notes.append):
            assert "certificate is not trusted" in wait_until(lambda: notes)[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        with Mqtt(broker.url, DOOR) as alerts:
            alerts.send(event(1), NOISE)
        heard.wait(heard.events)


def test_what_the_broker_forbids_is_said_and_counted(tmp_path, event, monkeypatch):
    monkeypatch.setattr(sender, "NOTE_INTERVAL", 0)
    (tmp_path / "rules").write_text("topic kinetrace/door/#\ntopic kinetrace/status/#\n")
    notes = []
    with Broker(tmp_path, f"acl_file {tmp_path}/rules") as broker, Subscriber(broker) as heard:
        with Mqtt(broker.url, DOOR, notes.append) as alerts:
            alerts.send(event(1, source="yard"))
            alerts.send(event(2))
        assert ids(heard.wait(heard.events)) == ["2"]
    assert alerts.dropped == 1
    assert "forbids publishing to homeassistant/;" in notes[0]
    assert any("refused an event (not authorized)" in note for note in notes)


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_a_snapshot_that_is_too_large_does_not_keep_its_event_back(tmp_path, event, limit):
    notes = []
    with Broker(tmp_path, f"{limit} 2000") as broker, Subscriber(broker) as heard:
        with Mqtt(broker.url, DOOR, notes.append) as alerts:
            alerts.send(event(1), NOISE)
        heard.wait(heard.events)
    assert alerts.dropped == 0
    assert any("without their snapshots" in note for note in notes)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("me:s3cret@127.0.0.1", "must start with mqtt://, mqtts://"),
        ("mqtt://me:s3cret", "no valid host"),
        ("mqtt://me:s3cret@127.0.0.1:99999", "no valid host"),
        ("mqtt://127.0.0.1/#/s3cret", "prefix"),
        ("mqtt://127.0.0.1/+/s3cret", "prefix"),
        ("mqtt://127.0.0.1/$s3cret", "prefix"),
        ("mqtt://127.0.0.1?password=s3cret", "prefix"),
    ],
)
def test_a_bad_url_is_refused(url, cause):
    with pytest.raises(InputError, match=cause) as raised:
        Mqtt(url, DOOR)
    assert "s3cret" not in str(raised.value)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "paho", None)
    with pytest.raises(MissingExtraError, match=r"kinetrace\[mqtt\]"):
        Mqtt("mqtt://127.0.0.1", DOOR)
