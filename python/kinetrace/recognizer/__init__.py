"""`Recognizer`, the estimator that goes from videos to labels."""

from kinetrace.recognizer.estimator import Recognizer

__all__ = ["Recognizer"]
