"""Each concept's cut on the refined scores, for the best F1 or for a precision."""

import numpy as np

from cdmcf._core.arrays import Matrix

PRIOR_EVENTS = 4.0  # at the precision of all concepts together, that each concept is credited with
MARGIN = 1.0  # standard errors by which a precision must be exceeded


def find_thresholds(
    refined: Matrix, labels: Matrix, lengths: Matrix, precision: float | None
) -> tuple[Matrix, Matrix, Matrix]:
    """The thresholds, and the precision and recall of the steps that reach them.

    A threshold is NaN for a concept with no positive, and infinite where the precision is out of
    reach. `lengths` are of each concept's typical event, whose steps tell no more than one would.
    """
    pairs = zip(np.ascontiguousarray(refined.T), np.ascontiguousarray(labels.T), strict=True)
    curves = [_curve(*pair) for pair in pairs]
    results = np.full((3, len(curves)), np.nan)
    pooled = None if precision is None else _curve(refined.ravel(), labels.ravel())
    for column, (cuts, hits, flagged) in enumerate(curves):
        if not len(cuts):
            continue
        if precision is None or pooled is None:
            best = np.argmax(hits / (flagged + hits[0]))
        else:
            usual = np.interp(cuts, pooled[0], pooled[1] / pooled[2])
            events = flagged / lengths[column]
            mean = (events * hits / flagged + PRIOR_EVENTS * usual) / (events + PRIOR_EVENTS)
            error = np.sqrt(precision * (1 - precision) / (events + PRIOR_EVENTS))
            holds = (mean - MARGIN * error >= precision) & (hits >= precision * flagged)
            if not holds.any():
                results[:, column] = np.inf, np.nan, 0
                continue
            best = np.argmax(holds)
        results[:, column] = cuts[best], hits[best] / flagged[best], hits[best] / hits[0]
    return results[0], results[1], results[2]


def _curve(scores: Matrix, labels: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The scores of the positives in rising order, and the positives and steps that reach each."""
    cuts = np.sort(scores[labels > 0])
    rivals = np.sort(scores[(labels == 0) & (scores >= cuts[:1].sum())]) if len(cuts) else cuts
    hits = len(cuts) - cuts.searchsorted(cuts)
    return cuts, hits, hits + len(rivals) - rivals.searchsorted(cuts)
