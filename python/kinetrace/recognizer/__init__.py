"""`Recognizer`, the estimator that goes from videos to labels."""

from kinetrace.recognizer.estimator import Recognizer
from kinetrace.recognizer.model import Model

__all__ = ["Model", "Recognizer"]
