"""Long and live video, a frame at a time: files, arrays, pipes, and RTSP and HTTP streams."""

from kinetrace.errors import redact
from kinetrace.video.footage.base import Footage
from kinetrace.video.footage.frame import Frame
from kinetrace.video.footage.opening import FootageLike, open_footage
from kinetrace.video.footage.url import is_url

__all__ = ["Footage", "FootageLike", "Frame", "is_url", "open_footage", "redact"]
