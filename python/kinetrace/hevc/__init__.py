"""An HEVC encoder's decisions and motion vectors as features."""

from kinetrace.hevc.collect import VARIABLE_NAMES
from kinetrace.hevc.encode import encode_features
from kinetrace.hevc.settings import DEFAULT_PRESET, PRESETS, EncoderSettings

__all__ = ["DEFAULT_PRESET", "PRESETS", "VARIABLE_NAMES", "EncoderSettings", "encode_features"]
