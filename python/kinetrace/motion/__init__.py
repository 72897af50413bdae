"""Motion from pixels, computed by the C++ core."""

from kinetrace.growth_inputs import DEFAULT_ALPHA, DEFAULT_SAMPLES, DEFAULT_THRESHOLD
from kinetrace.motion.background import median_background
from kinetrace.motion.masks import foreground, growth, growth_patterns

__all__ = [
    "DEFAULT_ALPHA",
    "DEFAULT_SAMPLES",
    "DEFAULT_THRESHOLD",
    "foreground",
    "growth",
    "growth_patterns",
    "median_background",
]
