"""An HEVC encoder's decisions and motion vectors as features."""

from kinetrace.hevc.encode import encode_features
from kinetrace.hevc.settings import DEFAULT_PRESET, PRESETS, EncoderSettings
from kinetrace.hevc.stream import VARIABLE_NAMES, iter_stream_features, stream_features

__all__ = [
    "DEFAULT_PRESET",
    "PRESETS",
    "VARIABLE_NAMES",
    "EncoderSettings",
    "encode_features",
    "iter_stream_features",
    "stream_features",
]
