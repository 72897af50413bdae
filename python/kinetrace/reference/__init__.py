"""The functions of `kinetrace.motion` in plain NumPy: the definition that the core must equal.

Signatures are the same. `threads` is checked and has no effect.
"""

from kinetrace.reference.background import median_background
from kinetrace.reference.masks import foreground, growth, growth_patterns
from kinetrace.reference.search import estimate_motion

__all__ = ["estimate_motion", "foreground", "growth", "growth_patterns", "median_background"]
