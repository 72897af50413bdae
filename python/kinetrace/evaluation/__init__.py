"""Training, testing and predicting over many clips, where one bad clip does not stop the rest."""

from kinetrace.evaluation.batch import LeftOut, Progress
from kinetrace.evaluation.comparison import Comparison, compare
from kinetrace.evaluation.isolation import peak_memory
from kinetrace.evaluation.prediction import predict_each
from kinetrace.evaluation.scores import ClassScore, ClipResult, Evaluation, FoldScore
from kinetrace.evaluation.significance import TTest
from kinetrace.evaluation.training import Training, train
from kinetrace.evaluation.validation import evaluate
from kinetrace.results import Prediction

__all__ = [
    "ClassScore",
    "ClipResult",
    "Comparison",
    "Evaluation",
    "FoldScore",
    "LeftOut",
    "Prediction",
    "Progress",
    "TTest",
    "Training",
    "compare",
    "evaluate",
    "peak_memory",
    "predict_each",
    "train",
]
