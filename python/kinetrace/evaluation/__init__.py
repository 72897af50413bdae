"""Training, testing and predicting over many clips, where one bad clip does not stop the rest."""

from kinetrace.evaluation.batch import LeftOut, Training, predict_each, train
from kinetrace.evaluation.comparison import Comparison, TTest, compare, peak_memory
from kinetrace.evaluation.scores import ClassScore, ClipResult, Evaluation, FoldScore
from kinetrace.evaluation.validation import evaluate
from kinetrace.progress import Progress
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
