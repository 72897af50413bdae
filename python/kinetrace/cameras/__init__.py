"""Many sources scanned at once in one process, and the file that describes them."""

from kinetrace.cameras.runner import Camera, CameraGroup, named_cameras
from kinetrace.cameras.settings import Setup, read_setup

__all__ = ["Camera", "CameraGroup", "Setup", "named_cameras", "read_setup"]
