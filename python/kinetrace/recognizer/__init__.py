"""`Recognizer`, the estimator that goes from videos to labels."""

from kinetrace.methods import DEFAULT_METHOD, method_names
from kinetrace.recognizer.estimator import Recognizer
from kinetrace.results import Prediction

__all__ = ["DEFAULT_METHOD", "Prediction", "Recognizer", "method_names"]
