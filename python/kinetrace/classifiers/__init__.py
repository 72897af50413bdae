"""The classifiers that a method can name."""

from kinetrace.classifiers.base import Classifier
from kinetrace.classifiers.forest import SelectingForest
from kinetrace.classifiers.linear import LinearClassifier

CLASSIFIERS: dict[str, type[Classifier]] = {"linear": LinearClassifier, "forest": SelectingForest}

__all__ = ["CLASSIFIERS", "Classifier", "LinearClassifier", "SelectingForest"]
