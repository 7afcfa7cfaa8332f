"""Decides how much of a fitted change to trust."""

from typing import NamedTuple

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner._cells import Cells
from cdmcf.models.refiner._ranking import Ranking
from cdmcf.models.refiner._statistics import evenly

FOLDS = 3
LEAST_LIFT, LEAST_SKILL = 0.2, 4.0  # in standard deviations, and in standard errors
LEAST_MATCH, MATCHED_AMONG = 0.7, (5, 64)
# In standard errors. Where there is time, half the change is mostly smoothing, which seldom harms.
LEAST_EVIDENCE, LEAST_EVIDENCE_FOR_SMOOTHING = 2.0, 1.2


class Counts(NamedTuple):
    """For each concept. Steps of one run say much the same, so runs measure the evidence."""

    hits: Matrix
    runs: Matrix

    @classmethod
    def of(cls, labels: Matrix, timeline: Timeline) -> Counts:
        """`labels` is concepts x steps."""
        present = labels > 0
        repeats = present[:, 1:] & present[:, :-1] & timeline.follows[1:]
        hits, repeated = (
            np.array([np.count_nonzero(row) for row in x]) for x in (present, repeats)
        )
        return cls(hits, hits - repeated)

    @property
    def run_length(self) -> float:
        return max(self.hits.sum(), 1) / max(self.runs.sum(), 1)

    @property
    def trust(self) -> Matrix:
        return self.runs / (self.runs + 3)


def block_folds(timeline: Timeline) -> Indices:
    """Each row's fold. Neighbouring videos are often alike, so they stay together."""
    lengths = np.bincount(timeline.videos, timeline.lengths).astype(np.int64)
    n_rows = int(lengths.sum())
    if len(lengths) < FOLDS or 2 * lengths.max() > n_rows:
        return np.arange(n_rows) * FOLDS // n_rows
    return np.repeat((2 * np.cumsum(lengths) - lengths) * FOLDS // (2 * n_rows), lengths)


def labels_fit_scores(standard: Matrix, cells: Cells, counts: Counts, has_scores: Matrix) -> bool:
    """Whether the typical detector clearly rises where its concept is, and more than others do.

    `standard` is the whole table of standard scores, as concepts x steps.
    """
    judged = np.flatnonzero(has_scores & (counts.hits > 0))
    if not len(judged):
        return False
    positives, trust = cells.select(np.flatnonzero(cells.present)), counts.trust[judged]
    sizes = positives.sums(positives.present)[judged]
    own = positives.sums(standard[positives.concepts, positives.rows])[judged] / sizes
    order = np.argsort(own)
    typical = own[order[np.cumsum(trust[order]).searchsorted(trust.sum() / 2)]]
    if typical <= LEAST_LIFT or typical * np.sqrt(counts.runs[judged].sum()) < LEAST_SKILL:
        return False
    if len(judged) < MATCHED_AMONG[0]:
        return True
    rivals = judged[evenly(len(judged), MATCHED_AMONG[1])]
    others = positives.sums(standard[rivals].take(positives.rows, axis=1))[:, judged] / sizes
    beaten = np.mean(others <= own, axis=0, where=rivals[:, None] != judged)
    return bool(np.average(beaten, weights=trust) >= LEAST_MATCH)


def gain_and_error(
    before: Matrix, after: Matrix, cells: Cells, trust: Matrix, folds: Indices
) -> tuple[float, float, int]:
    """The gain in AP summed over concepts and folds, its standard error, and how many count."""
    lists = cells.concepts * FOLDS + folds[cells.rows]
    raw, refined = (Ranking(cells, x, lists, cells.width * FOLDS) for x in (before, after))
    found = raw.n_positives.reshape(-1, FOLDS)
    stakes = (trust[:, None] * np.sqrt(found / found.sum(axis=1, keepdims=True).clip(1))).ravel()
    gains = stakes * (refined.average_precisions() - raw.average_precisions())
    return gains.sum(), np.sqrt(gains @ gains + 1e-18), int(np.count_nonzero(stakes))


def supported_share(
    before: Matrix, change: Matrix, cells: Cells, trust: Matrix, folds: Indices, timed: bool
) -> float:
    """All, half or none of the change: the most that surely raises AP in the held-out folds."""
    for share in (1.0, 0.5):
        needed = LEAST_EVIDENCE_FOR_SMOOTHING if timed and share < 1 else LEAST_EVIDENCE
        gain, error, count = gain_and_error(before, before + share * change, cells, trust, folds)
        if gain > min(needed, 0.9 * np.sqrt(count)) * error:  # no gain can pass sqrt(count) errors
            return share
    return 0.0
