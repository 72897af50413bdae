"""Motion from pixels, computed by the C++ core."""

from kinetrace.growth_inputs import DEFAULT_ALPHA, DEFAULT_SAMPLES, DEFAULT_THRESHOLD
from kinetrace.motion.background import median_background
from kinetrace.motion.growth_stream import GrowthStream, iter_growth
from kinetrace.motion.masks import foreground, growth, growth_patterns
from kinetrace.motion.search import MotionStream, estimate_motion, iter_motion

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
    "median_background",
]
