"""The names of the MQTT topics, and the messages from which Home Assistant makes its devices."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping

from kinetrace._version import __version__
from kinetrace.alerts.sender import Sources
from kinetrace.text import printable

DISCOVERY = "homeassistant"
# Home Assistant shows a sensor as unavailable after this many seconds without its state. That
# covers a power cut that takes the broker too, when nobody is left to publish the last will.
EXPIRY = 120


class Topics:
    def __init__(self, prefix: str, sources: Sources) -> None:
        self._prefix = prefix
        self.labels = {name: sorted(set(map(str, labels))) for name, labels in sources.items()}
        self.process = f"{prefix}/status/{_digest(sorted(self.labels.items()))}"
        """Holds the last will. It is the same after a restart, and differs for other cameras."""

    def of(self, source: str, leaf: str) -> str:
        return f"{self._prefix}/{_level(source)}/{leaf}"

    def sensor(self, source: str, label: str) -> str:
        return self.of(source, f"label/{_level(label)}")

    def discovery(self) -> dict[str, str]:
        """A device for each source, with an image and a binary sensor for each label."""
        found: dict[str, str] = {}
        for source, labels in self.labels.items():
            image = {"image_topic": self.of(source, "snapshot"), "content_type": "image/jpeg"}
            found |= self._entity("image", source, "snapshot", "Snapshot", image)
            for label in labels:
                state = {"state_topic": self.sensor(source, label), "expire_after": EXPIRY}
                found |= self._entity("binary_sensor", source, f"is_{_level(label)}", label, state)
        return found

    def _entity(
        self, kind: str, source: str, key: str, name: str, settings: Mapping[str, object]
    ) -> dict[str, str]:
        """No field here is a template, so Home Assistant takes every name as plain text."""
        device = f"kinetrace_{_digest([self._prefix, source])}"
        config = {
            "name": printable(name),
            "unique_id": f"{device}_{key}",
            "qos": 1,
            "availability": [{"topic": self.process}, {"topic": self.of(source, "status")}],
            "availability_mode": "all",
            "device": {"identifiers": [device], "name": printable(source), "model": "kinetrace"},
            "origin": {"name": "kinetrace", "sw_version": __version__},
        }
        return {f"{DISCOVERY}/{kind}/{device}/{key}/config": json.dumps({**config, **settings})}


def _level(name: str) -> str:
    """A name as one level of a topic. Only a changed name has `--`, so no two names collide."""
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) and "--" not in name:
        return name
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return f"{'_'.join(re.findall('[A-Za-z0-9]+', plain))[:40]}--{_digest(name)}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]
