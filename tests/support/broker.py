"""What alerts are sent to, on 127.0.0.1: a real Mosquitto, a subscriber, and a webhook's server.

with Broker(tmp_path) as broker, Subscriber(broker) as heard:
    ...  # send to broker.url
    heard.wait(lambda: heard.events("end"))
"""

import getpass
import json
import shutil
import socket
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import suppress
from hashlib import sha512
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote
from uuid import uuid4

import pytest

PATIENCE = 60


def wait_until(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return value


class Broker:
    """Mosquitto, with its files in `folder`. The test is skipped if it is not installed.

    `login` is (user, password), `tls` is (certificate, key), and `settings` are more lines of
    mosquitto.conf. It keeps retained messages and subscriptions over a restart.
    """

    def __init__(self, folder, *settings, login=None, tls=None):
        if not shutil.which("mosquitto"):
            pytest.skip("needs Mosquitto, which tests/fetch-oracles provides")
        self.login, self.tls, self._folder = login, tls, folder / f"mosquitto-{uuid4().hex}"
        self._folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        lines = [
            f"listener {self.port} 127.0.0.1",
            f"user {getpass.getuser()}",  # or root would become a user who cannot read the folder
            f"allow_anonymous {'false' if login else 'true'}",
            f"persistence true\npersistence_location {self._folder}/",
            "max_queued_messages 0\nset_tcp_nodelay true",
            *settings,
        ]
        if login:
            salt = bytes(12)
            parts = (b64encode(part).decode() for part in (salt, _salted(login[1], salt)))
            (self._folder / "logins").write_text(f"{login[0]}:$6${'$'.join(parts)}\n")
            lines.append(f"password_file {self._folder}/logins")
        if tls:
            lines.append(f"certfile {tls[0]}\nkeyfile {tls[1]}")
        (self._folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.start()

    @property
    def url(self):
        """With the login, if there is one."""
        login = ":".join(quote(part, "") for part in self.login) + "@" if self.login else ""
        return f"mqtt{'s' * bool(self.tls)}://{login}127.0.0.1:{self.port}"

    def start(self):
        """After `stop`, it listens on the same port again."""
        log = self._folder / "log"
        with log.open("w") as file:
            command = ["mosquitto", "-c", self._folder / "mosquitto.conf"]
            self.process = subprocess.Popen(command, stdout=file, stderr=file)
        wait_until(lambda: " running" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def stop(self, *, forget=False):
        self.process.terminate()
        self.process.wait(PATIENCE)
        if forget:
            (self._folder / "mosquitto.db").unlink()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def _salted(password, salt):
    return sha512(password.encode() + salt).digest()


class _Receiver:
    wait = staticmethod(wait_until)

    def events(self, state=None):
        """The events so far, as dictionaries. One that was sent twice is listed twice."""
        return [event for event in self._events() if state in (None, event["state"])]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Subscriber(_Receiver):
    """Hears every topic, and misses nothing over a restart of the broker."""

    def __init__(self, broker):
        mqtt = pytest.importorskip("paho.mqtt.client")
        self.messages = []
        """(topic, bytes)"""
        subscribed = threading.Event()
        version = mqtt.CallbackAPIVersion.VERSION2
        self._client = client = mqtt.Client(version, uuid4().hex, clean_session=False)
        client.on_connect = lambda _, __, flags, *more: (
            flags.session_present or client.subscribe("#", 1)
        )
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, got: self.messages.append((got.topic, got.payload))
        client.reconnect_delay_set(0.05, 0.05)
        if broker.login:
            client.username_pw_set(*broker.login)
        if broker.tls:
            client.tls_set(str(broker.tls[0]))
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        assert subscribed.wait(PATIENCE)

    def history(self, topic):
        """The text of each message on a topic, without repeats."""
        texts = [payload.decode() for name, payload in self.messages[:] if name == topic]
        return [text for place, text in enumerate(texts) if texts[place - 1 : place] != [text]]

    def latest(self):
        """Each topic's last payload."""
        return dict(self.messages[:])

    def entities(self):
        """What Home Assistant would show, by (device, entity): "unavailable", or else a sensor's
        "ON" or "OFF" or an image's bytes. It follows the discovery messages as documented."""
        latest, found = self.latest(), {}
        for topic, payload in latest.items():
            if topic.startswith("homeassistant/") and topic.endswith("/config"):
                config = json.loads(payload)
                assert config["availability_mode"] == "all"
                state = latest.get(config.get("image_topic"))
                if "state_topic" in config:
                    state = latest.get(config["state_topic"], b"unknown").decode()
                if any(latest.get(part["topic"]) != b"online" for part in config["availability"]):
                    state = "unavailable"
                found[config["device"]["name"], config["name"]] = state
        return found

    def publish(self, topic, payload, *, retain=False):
        self._client.publish(topic, payload, 1, retain).wait_for_publish(PATIENCE)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def _events(self):
        return [json.loads(body) for topic, body in self.messages[:] if topic.endswith("/event")]


class WebhookServer(_Receiver):
    """`answer` may be changed at any time. It is a status, "hang", "drip", or a function of the
    body that gives one of those. `tls` is an SSLContext."""

    def __init__(self, answer=200, *, tls=None):
        self.answer = answer
        self.requests = []
        """(path, headers) of every request."""
        self.bodies = []
        """The JSON of each request that was answered with a 200."""
        self._closed = threading.Event()
        self._server = server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.owner = self
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}/api/webhook/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _events(self):
        return [body for body in self.bodies[:] if body["type"] == "event"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner = self.server.owner
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = owner.answer(body) if callable(owner.answer) else owner.answer
        owner.requests.append((self.path, self.headers))
        with suppress(OSError):
            if answer == "hang":
                owner._closed.wait()
            elif answer == "drip":
                while not owner._closed.wait(0.02):
                    self.wfile.write(b"H")
            else:
                if answer == 200:
                    owner.bodies.append(body)
                self.send_response(answer)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

    def log_message(self, *_):
        pass
