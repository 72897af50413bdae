"""The model file and the feature cache. Both hold JSON and plain arrays, and no code."""

from kinetrace.storage.archive import Arrays
from kinetrace.storage.cache import FeatureCache, default_cache_dir
from kinetrace.storage.model_file import (
    FORMAT_VERSION,
    checked_array,
    nested,
    read_model,
    within,
    write_model,
)

__all__ = [
    "FORMAT_VERSION",
    "Arrays",
    "FeatureCache",
    "checked_array",
    "default_cache_dir",
    "nested",
    "read_model",
    "within",
    "write_model",
]
