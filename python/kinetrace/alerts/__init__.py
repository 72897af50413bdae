"""Sending events to other machines while they happen: to an MQTT broker, or to a webhook."""

from kinetrace.alerts.mqtt import Mqtt
from kinetrace.alerts.sender import Sender
from kinetrace.alerts.webhook import Webhook

__all__ = ["Mqtt", "Sender", "Webhook"]
