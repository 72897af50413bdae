"""Training, testing and predicting over many clips, where one bad clip does not stop the rest."""

from kinetrace.evaluation.batch import LeftOut, Progress
from kinetrace.evaluation.prediction import Prediction, predict_each
from kinetrace.evaluation.scores import ClassScore, ClipResult, Evaluation, FoldScore
from kinetrace.evaluation.training import Training, train
from kinetrace.evaluation.validation import evaluate

__all__ = [
    "ClassScore",
    "ClipResult",
    "Evaluation",
    "FoldScore",
    "LeftOut",
    "Prediction",
    "Progress",
    "Training",
    "evaluate",
    "predict_each",
    "train",
]
