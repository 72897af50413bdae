"""The webhook, and through it the queue that it shares with MQTT."""

import base64
import io
import ssl
import threading
import weakref

import numpy as np
import pytest
from PIL import Image

from kinetrace.alerts import Webhook, sender
from kinetrace.errors import InputError
from kinetrace.results import Box
from kinetrace.video.views import View
from support.broker import PATIENCE, WebhookServer, wait_until

DOOR = {"door": ["fall"]}
GREY = View(np.full((48, 64), 128, np.uint8), 0, ())


@pytest.fixture
def server():
    with WebhookServer() as server:
        yield server


@pytest.fixture
def held(server):
    """A webhook whose first request gets no answer until `held.release()`."""
    reached, release = threading.Event(), threading.Event()
    server.answer = lambda _: reached.set() or (release.wait(PATIENCE) and 200)
    with Webhook(server.url, DOOR) as hook:
        hook.set_available("door", True)
        assert reached.wait(PATIENCE)
        hook.release = lambda: (release.set(), hook.close())
        yield hook
        release.set()


def steps(server):
    return [f"{event['id']}:{event['state']}" for event in server.events()]


def test_events_and_availability_are_posted_in_order(server, event):
    sent = event(1, label='a"\r\n{{ü}}')
    with Webhook(server.url.replace("//", "//me:p@ss/w#rd@") + "?a=1", DOOR) as hook:
        hook.send(sent)
        for up in (True, False, False, True):
            hook.set_available("door", up)
    assert [body.get("up") for body in server.bodies] == [True, None, False, True, False]
    assert server.bodies[0].keys() == {"type", "source", "up", "time"}
    assert server.bodies[1] == {"type": "event", **sent.to_dict(), "snapshot": None}
    path, headers = server.requests[0]
    assert (path, headers["Content-Type"]) == ("/api/webhook/s3cret?a=1", "application/json")
    assert base64.b64decode(headers["Authorization"].split()[1]) == b"me:p@ss/w#rd"


def test_a_snapshot_is_scaled_down_and_shows_the_box(server, event):
    threads = []

    class Watched(View):
        def pixels(self, *arguments):
            threads.append(threading.current_thread())
            return super().pixels(*arguments)

    view = Watched(np.zeros((1080, 1920), np.uint8), 0, ())
    with Webhook(server.url, DOOR) as hook:
        hook.send(event(1, box=Box(400, 200, 200, 600)), view)
    jpeg = base64.b64decode(server.events()[0]["snapshot"])
    red = np.asarray(Image.open(io.BytesIO(jpeg)))[..., 0]
    rows, columns = np.nonzero(red > 150)
    assert red.shape == (540, 960)
    corners = columns.min(), rows.min(), columns.max(), rows.max()
    assert corners == pytest.approx((200, 100, 300, 400), abs=3)
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


def test_a_later_message_replaces_an_update_that_waits(server, held, event):
    for id, state in [(1, "start"), (1, "update"), (2, "update"), (1, "update"), (1, "end")]:
        held.send(event(id, state))
    held.release()
    assert steps(server) == ["1:start", "2:update", "1:end"]


@pytest.mark.parametrize(
    ("room", "kept", "dropped"),
    [(4, "1:end 2:start 3:start 4:end", 0), (3, "1:end 3:start 4:end", 0), (1, "4:end", 1)],
)
def test_a_full_queue_drops_updates_then_starts_then_ends(
    server, held, event, monkeypatch, room, kept, dropped
):
    monkeypatch.setattr(sender, "MAX_MESSAGES", room)
    for id, state in [(1, "end"), (2, "start"), (2, "update"), (3, "start"), (4, "end")]:
        held.send(event(id, state))
    held.release()
    assert (steps(server), held.dropped) == (kept.split(), dropped)


def test_no_frame_and_few_snapshots_wait_for_a_server(server, held, event, monkeypatch):
    monkeypatch.setattr(sender, "MAX_SNAPSHOTS", 2)
    views = [View(np.zeros((48, 64), np.uint8), 0, ()) for _ in range(5)]
    alive = weakref.WeakSet(views)
    for id in range(5):
        held.send(event(id), views.pop())
    wait_until(lambda: not alive)
    held.release()
    assert [bool(got["snapshot"]) for got in server.events()] == [False] * 3 + [True] * 2


def test_at_most_eight_4k_frames_wait_to_be_encoded(server, event):
    go = threading.Event()

    class Slow:
        size = 2160, 3840

        def pixels(self, *_):
            assert go.wait(PATIENCE)
            return np.zeros((9, 16, 3), np.uint8)

    with Webhook(server.url, DOOR) as hook:
        for id in range(10):
            hook.send(event(id), Slow())
        go.set()
    assert [bool(got["snapshot"]) for got in server.events()] == [True] * 8 + [False] * 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("hang", "did not answer"),
        ("drip", "did not answer"),
        (503, "status 503"),
        (404, "check the URL's path"),
        (307, "redirects are not followed"),
    ],
)
def test_events_wait_for_a_server_that_fails(server, event, monkeypatch, answer, cause):
    server.answer, notes = answer, []
    with Webhook(server.url.replace("//", "//me:s3cret@"), DOOR, notes.append) as hook:
        with monkeypatch.context() as patch:
            if isinstance(answer, str):
                patch.setattr(sender, "TIMEOUT", 0.1)
            for id in range(3):
                hook.send(event(id))
            wait_until(lambda: len(server.requests) > sender.MAX_REFUSALS)
        server.answer = 200
    assert (steps(server), hook.dropped) == (["0:end", "1:end", "2:end"], 0)
    assert len(notes) == 2
    assert cause in notes[0]
    assert "s3cret" not in str(notes)
    assert {path for path, _ in server.requests} == {"/api/webhook/s3cret"}


def test_a_refused_message_does_not_block_the_next(server, event):
    server.answer = lambda body: 400 if body.get("id") == "1" or body.get("snapshot") else 200
    with Webhook(server.url, DOOR) as hook:
        for id in range(3):
            hook.send(event(id), GREY)
    assert (steps(server), hook.dropped) == (["0:end", "2:end"], 1)


def test_a_server_that_comes_and_goes_gives_few_notes(server, event):
    server.answer, notes = lambda _: 200 if len(server.requests) % 2 else 503, []
    with Webhook(server.url, DOOR, notes.append) as hook:
        for id in range(10):
            hook.send(event(id))
    assert (len(server.events()), len(notes)) == (10, 2)


def test_closing_gives_up_on_a_server_that_hangs(server, event, monkeypatch):
    monkeypatch.setattr(sender, "CLOSE_WAIT", 0.05)
    server.answer, notes = "hang", []
    with Webhook(server.url, DOOR, notes.append) as hook:
        for id in range(3):
            hook.send(event(id, "start"))
            hook.send(event(id))
    assert hook.dropped == 3
    assert len(notes) == 1
    assert "dropped 3 finished events and 3 other messages" in notes[0]
    hook.send(event(3), GREY)
    assert hook.dropped == 4


def test_closing_waits_longer_for_a_slow_server_but_not_for_ever(server, event, monkeypatch):
    answers = threading.Semaphore(0)
    server.answer = lambda _: answers.acquire(timeout=PATIENCE) and 200

    def one_answer_in_each_wait(_):
        waiting = len(hook._queue)
        answers.release()
        wait_until(lambda: len(hook._queue) < waiting)

    with Webhook(server.url, DOOR) as hook:
        monkeypatch.setattr(hook._thread, "join", one_answer_in_each_wait)
        for id in range(10):
            hook.send(event(id))
    assert (len(server.events()), hook.dropped) == (5, 5)  # The first was the availability.
    answers.release()


def test_a_snapshot_or_a_note_that_fails_keeps_no_event_back(server, event):
    with Webhook(server.url, DOOR, lambda note: 1 / 0) as hook:
        hook.send(event(1, box=Box(30, 30, -20, -20), activity=np.float32(0.5)), GREY)
    assert [(got["snapshot"], got["activity"]) for got in server.events()] == [(None, 0.5)]


def test_every_event_of_many_threads_arrives_or_is_counted(server, event, monkeypatch):
    monkeypatch.setattr(sender, "MAX_MESSAGES", 20)

    def camera(name):
        for id in range(100):
            for state in ("start", "update", "end"):
                hook.send(event(f"{name}{id}", state, source=name))

    with Webhook(server.url, {name: ["fall"] for name in "abc"}) as hook:
        cameras = [threading.Thread(target=camera, args=name) for name in "abc"]
        for thread in cameras:
            thread.start()
        for thread in cameras:
            thread.join()
    assert len({got["id"] for got in server.events("end")}) + hook.dropped == 300
    last = {body["source"]: body["up"] for body in server.bodies if "up" in body}
    assert last == dict.fromkeys("abc", False)


def test_tls_is_verified(certificate, event, monkeypatch):
    tls, notes = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(*certificate)
    with WebhookServer(tls=tls) as server:
        with Webhook(server.url, DOOR, notes.append) as hook:
            hook.set_available("door", True)
            assert "certificate is not trusted" in wait_until(lambda: notes)[0]
        assert not server.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        with Webhook(server.url, DOOR) as hook:
            hook.send(event(1))
        assert steps(server) == ["1:end"]


@pytest.mark.parametrize(
    "url", ["127.0.0.1/s3cret", "ftp://127.0.0.1/s3cret", "http:///s3cret", "http://[1]/s3cret", ""]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match=r"^the webhook: ") as raised:
        Webhook(url, DOOR)
    assert "s3cret" not in str(raised.value)
