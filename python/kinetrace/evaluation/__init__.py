"""Training and testing over many clips, where one bad clip does not stop the rest."""

from kinetrace.evaluation.alarms import AlarmScore, ClassAlarms, ScanEvaluation
from kinetrace.evaluation.batch import LeftOut, Training, train
from kinetrace.evaluation.comparison import Comparison, TTest, compare, peak_memory
from kinetrace.evaluation.saved import evaluate_model
from kinetrace.evaluation.scans import evaluate_scan
from kinetrace.evaluation.scores import ClassScore, ClipResult, Evaluation, FoldScore, Overlap
from kinetrace.evaluation.validation import evaluate
from kinetrace.progress import Progress
from kinetrace.results import Prediction

__all__ = [
    "AlarmScore",
    "ClassAlarms",
    "ClassScore",
    "ClipResult",
    "Comparison",
    "Evaluation",
    "FoldScore",
    "LeftOut",
    "Overlap",
    "Prediction",
    "Progress",
    "ScanEvaluation",
    "TTest",
    "Training",
    "compare",
    "evaluate",
    "evaluate_model",
    "evaluate_scan",
    "peak_memory",
    "train",
]
