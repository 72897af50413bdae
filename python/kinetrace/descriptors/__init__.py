"""Local descriptors of block motion, and their pooling into Fisher vectors."""

from kinetrace.descriptors.fisher import Vocabulary
from kinetrace.descriptors.tubes import Layout, Tubes, describe_tubes

__all__ = ["Layout", "Tubes", "Vocabulary", "describe_tubes"]
