"""A folder of numbered images, as a video."""

from kinetrace.video.images.decoder import ImageDecoder
from kinetrace.video.images.numbering import is_numbered_image, list_frames, numbered_runs

__all__ = ["ImageDecoder", "is_numbered_image", "list_frames", "numbered_runs"]
