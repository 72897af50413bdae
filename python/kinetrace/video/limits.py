"""How large a frame, and a video held in memory, may be."""

MAX_FRAME_SIDE = 16384
MAX_FRAME_PIXELS = 8192 * 8192
MAX_VIDEO_BYTES = 8 << 30

FRAME_LIMIT = f"{MAX_FRAME_SIDE} pixels a side and {MAX_FRAME_PIXELS:,} in all"


def frame_fits(height: int, width: int) -> bool:
    return max(height, width) <= MAX_FRAME_SIDE and height * width <= MAX_FRAME_PIXELS
