"""How well scores rank the labelled steps, how well events match them, and how sure a gain is."""

from cdmcf.metrics._comparison import Change, Comparison, compare, compare_runs
from cdmcf.metrics._precision import (
    average_precision,
    best_thresholds,
    mean_average_precision,
)
from cdmcf.metrics._runs import evaluate_run
from cdmcf.metrics.events import compare_events, evaluate_events, evaluate_segments

__all__ = [
    "Change",
    "Comparison",
    "average_precision",
    "best_thresholds",
    "compare",
    "compare_events",
    "compare_runs",
    "evaluate_events",
    "evaluate_run",
    "evaluate_segments",
    "mean_average_precision",
]
