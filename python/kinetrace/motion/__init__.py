"""Motion, computed from pixels by the C++ core or read from a compressed file."""

from kinetrace.growth_inputs import DEFAULT_ALPHA, DEFAULT_SAMPLES, DEFAULT_THRESHOLD
from kinetrace.motion.background import median_background
from kinetrace.motion.growth_stream import GrowthStream, iter_growth
from kinetrace.motion.masks import foreground, growth, growth_patterns
from kinetrace.motion.search import MotionStream, estimate_motion, iter_motion
from kinetrace.motion.stored import iter_stream_motion, stream_motion

__all__ = [
    "DEFAULT_ALPHA",
    "DEFAULT_SAMPLES",
    "DEFAULT_THRESHOLD",
    "GrowthStream",
    "MotionStream",
    "estimate_motion",
    "foreground",
    "growth",
    "growth_patterns",
    "iter_growth",
    "iter_motion",
    "iter_stream_motion",
    "median_background",
    "stream_motion",
]
