"""When a found event counts as a true one."""

from typing import Literal

import numpy as np

from cdmcf._core.arrays import Matrix

type Match = Literal["overlap", "collar"]

OFFSET_SHARE = 0.2  # of a true event's length, by which its end may be missed under a collar
SLACK = 1e-6  # so that a difference of decimal times that equals a limit is judged as equal


def overlap_rule(
    start: Matrix, end: Matrix, true_start: Matrix, true_end: Matrix, least: float
) -> Matrix:
    """Whether the intersection of each pair is more than `least` of its union."""
    shared = np.minimum(end, true_end) - np.maximum(start, true_start)
    return shared > least * (np.maximum(end, true_end) - np.minimum(start, true_start)) + SLACK


def collar_rule(
    start: Matrix, end: Matrix, true_start: Matrix, true_end: Matrix, collar: float
) -> Matrix:
    """Whether each pair starts within the collar, and ends within it or a share of the length."""
    allowed = np.maximum(collar, OFFSET_SHARE * (true_end - true_start))
    return (abs(start - true_start) <= collar + SLACK) & (abs(end - true_end) <= allowed + SLACK)
