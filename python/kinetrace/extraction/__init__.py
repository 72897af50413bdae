"""The per-clip work behind the features: done once a clip, cached, and spread over processes.

Worker processes import this package, so it stays clear of scikit-learn, which is slow to load.
"""

from kinetrace.errors import ClusterError
from kinetrace.extraction.batch import (
    CacheSetting,
    Needs,
    Resources,
    as_batch,
    extract_records,
    job_count,
    keep_records,
    note_movement,
)
from kinetrace.extraction.cluster import ClusterSetting
from kinetrace.extraction.record import Record
from kinetrace.measures.base import Extractor

__all__ = [
    "CacheSetting",
    "ClusterError",
    "ClusterSetting",
    "Extractor",
    "Needs",
    "Record",
    "Resources",
    "as_batch",
    "extract_records",
    "job_count",
    "keep_records",
    "note_movement",
]
