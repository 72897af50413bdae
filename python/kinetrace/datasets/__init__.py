"""Labelled clips, who or what each one shows, and how they are split for testing.

`predict` and `scan` find their videos here, so SciPy is imported only where it is used.
"""

from kinetrace.datasets.dataset import Dataset
from kinetrace.datasets.folders import find_videos
from kinetrace.datasets.groups import Grouping, find_groups
from kinetrace.datasets.loading import load_clips, load_dataset
from kinetrace.datasets.splits import Fold, Split, grouped_split, official_split, random_split

__all__ = [
    "Dataset",
    "Fold",
    "Grouping",
    "Split",
    "find_groups",
    "find_videos",
    "grouped_split",
    "load_clips",
    "load_dataset",
    "official_split",
    "random_split",
]
