"""Each concept's cut on the refined scores, for the best F1 or for a precision."""

from typing import NamedTuple

import numpy as np

from cdmcf._core.arrays import Indices, Matrix

LEAST_THRESHOLD = 0.05  # below it, the best F1 comes from flagging much of every video
PRIOR_EVENTS = 3.0  # at the precision of all concepts together, that each concept is credited with
MOST_EVENTS_A_VIDEO = 10.0  # that count as evidence: a detector's errors come by the video
MARGIN = 1.1  # standard errors by which a precision must be exceeded
MOST_CUTS, MOST_BUNDLES = 128, 1024  # videos are dealt into bundles, to bound the counts


class Curve(NamedTuple):
    """The scores of the positives in rising order, and the positives and steps that reach each."""

    cuts: Matrix
    hits: Matrix
    flagged: Matrix


def find_thresholds(
    refined: Matrix, labels: Matrix, starts: Indices, lengths: Matrix, precision: float | None
) -> tuple[Matrix, Matrix, Matrix]:
    """The thresholds, and the precision and recall of the steps that reach them.

    A threshold is NaN for a concept with no positive, and infinite where the precision is out of
    reach. `lengths` are of each concept's typical event, whose steps tell no more than one would.
    """
    results = np.full((3, labels.shape[1]), np.nan)
    if precision is not None:
        pooled = _curve(refined.ravel(), labels.ravel())
        bundles = (np.arange(len(starts) - 1) % MOST_BUNDLES).repeat(np.diff(starts))
    for column, truth in enumerate(np.ascontiguousarray(labels.T)):
        scores = np.ascontiguousarray(refined[:, column])
        cuts, hits, flagged = _curve(scores, truth)
        if not len(cuts):
            continue
        if precision is None:
            if cuts[-1] < LEAST_THRESHOLD:
                results[:, column] = LEAST_THRESHOLD, np.nan, 0
                continue
            best = np.argmax((cuts >= LEAST_THRESHOLD) * hits / (flagged + hits[0]))
        else:
            tried = np.unique(cuts[:: -(-len(cuts) // MOST_CUTS)])
            counts = _count_by_bundle(scores, truth, bundles, tried)
            usual = np.interp(tried, pooled.cuts, pooled.hits / pooled.flagged)
            holds = _holds(precision, *counts, usual, lengths[column])
            if not holds.any():
                results[:, column] = np.inf, np.nan, 0
                continue
            best = cuts.searchsorted(tried[np.argmax(holds)])
        results[:, column] = cuts[best], hits[best] / flagged[best], hits[best] / hits[0]
    return results[0], results[1], results[2]


def _curve(scores: Matrix, labels: Matrix) -> Curve:
    cuts = np.sort(scores[labels > 0])
    rivals = np.sort(scores[(labels == 0) & (scores >= cuts[0])]) if len(cuts) else cuts
    hits = len(cuts) - cuts.searchsorted(cuts)
    return Curve(cuts, hits, hits + len(rivals) - rivals.searchsorted(cuts))


def _count_by_bundle(
    scores: Matrix, labels: Matrix, bundles: Indices, cuts: Matrix
) -> tuple[Matrix, Matrix]:
    """The positives and the labelled steps that reach each cut, as cuts x bundles."""
    rows, size = np.flatnonzero((labels >= 0) & (scores >= cuts[0])), int(bundles.max()) + 1
    cells = (len(cuts) - cuts.searchsorted(scores[rows], "right")) * size + bundles[rows]
    hits, flagged = (
        np.bincount(cells, weights, len(cuts) * size).reshape(-1, size).cumsum(axis=0)[::-1]
        for weights in (labels[rows], np.ones(len(rows)))
    )
    return hits, flagged


def _holds(precision: float, hits: Matrix, flagged: Matrix, usual: Matrix, length: float) -> Matrix:
    """Whether each cut should have the precision on other videos too."""
    total = flagged.sum(axis=1)
    seen = hits.sum(axis=1) / total
    events, between = total / length, np.zeros(len(total))
    if flagged.shape[1] > 1:
        videos = total**2 / (flagged**2).sum(axis=1)  # as many as would weigh alike
        events = np.minimum(events, MOST_EVENTS_A_VIDEO * videos)
        between = ((hits - seen[:, None] * flagged) ** 2).sum(axis=1) / total**2
    mean = (events * seen + PRIOR_EVENTS * usual) / (events + PRIOR_EVENTS)
    variance = np.maximum(between, precision * (1 - precision) / (events + PRIOR_EVENTS))
    return (mean - MARGIN * np.sqrt(variance) >= precision) & (seen >= precision)
