"""How well scores rank the labelled steps, and how sure a gain is."""

from cdmcf.metrics._comparison import Change, Comparison, compare, compare_runs
from cdmcf.metrics._precision import (
    average_precision,
    best_thresholds,
    mean_average_precision,
)
from cdmcf.metrics._runs import evaluate_run

__all__ = [
    "Change",
    "Comparison",
    "average_precision",
    "best_thresholds",
    "compare",
    "compare_runs",
    "evaluate_run",
    "mean_average_precision",
]
