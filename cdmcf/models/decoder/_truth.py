"""Which runs of steps count as finding a labelled event."""

from typing import Literal

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.runs import Runs, find_runs
from cdmcf.metrics.matching import collar_rule, overlap_rule

type Measure = Literal["overlap", "collar", "psds"]

INTERSECTION = 0.7  # both criteria of PSDS1


class Truth:
    """Labelled events, with the columns laid end to end so that one search serves them all."""

    def __init__(self, labels: Matrix, starts: Indices) -> None:
        self.stride = len(labels) + 1
        self.events = find_runs(labels > 0, starts)
        self.counts = np.bincount(self.events.column, minlength=labels.shape[1])
        self.unknown = find_runs(labels < 0, starts[[0, -1]])

    def finds(self, runs: Runs, measure: Measure, collar: float) -> Matrix:
        """Whether each run matches an event. The collar is in steps."""
        if not len(self.events.column):
            return np.zeros(len(runs.column), bool)
        (start, end), (true_start, true_end) = self._laid(runs), self._laid(self.events)
        middle = true_start.searchsorted((start + end) // 2, "right") - 1
        found = np.zeros(len(start), bool)
        for shift in (0,) if measure == "overlap" else (-1, 0, 1):
            near = (middle + shift).clip(0, len(true_start) - 1)
            pair = start, end, true_start[near], true_end[near]
            if measure == "overlap":
                found |= overlap_rule(*pair, 0.5)
            elif measure == "collar":
                found |= collar_rule(*pair, collar)
            else:
                shared = np.minimum(end, true_end[near]) - np.maximum(start, true_start[near])
                found |= shared >= INTERSECTION * self.events.lengths[near]
        if measure == "psds":
            found &= self._covered(runs, self.events) >= INTERSECTION * runs.lengths
        return found

    def worth(self, runs: Runs, measure: Measure, collar: float) -> Matrix:
        """What the decoder learns to foresee: 0 for a miss, and for an overlap its IoU.

        If all matches were alike, nothing would draw the ends of an event to the right steps.
        """
        found = self.finds(runs, measure, collar)
        if measure != "overlap":
            return found.astype(np.float64)
        (start, end), (true_start, true_end) = self._laid(runs.take(found)), self._laid(self.events)
        near = true_start.searchsorted((start + end) // 2, "right") - 1
        misfit = abs(start - true_start[near]) + abs(end - true_end[near])
        union = np.maximum(end, true_end[near]) - np.minimum(start, true_start[near])
        worth = np.zeros(len(found))
        worth[found] = 1 - misfit / union
        return worth

    def can_judge(self, runs: Runs) -> Matrix:
        """Whether the labels of each run are mostly known."""
        return self._covered(runs, self.unknown) <= runs.lengths / 4

    def _laid(self, runs: Runs) -> tuple[Indices, Indices]:
        return runs.column * self.stride + runs.first, runs.column * self.stride + runs.last

    def _covered(self, runs: Runs, by: Runs) -> Matrix:
        """How many steps of each run lie in the runs `by`."""
        if not len(by.column):
            return np.zeros(len(runs.column))
        totals = np.cumsum(by.lengths)
        edges = np.column_stack(self._laid(by)).ravel()
        before = np.column_stack((totals - by.lengths, totals)).ravel()
        start, end = (np.interp(edge, edges, before) for edge in self._laid(runs))
        return end - start
