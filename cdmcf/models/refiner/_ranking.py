"""Average precisions of a weighted sample of cells."""

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.models.refiner._cells import Cells


class Ranking:
    """Each list's precision and recall at the score of each of its positives."""

    def __init__(self, cells: Cells, scores: Matrix, lists: Indices, n_lists: int) -> None:
        order = np.argsort(-scores)
        order = order[np.argsort(lists[order].astype(np.min_scalar_type(n_lists)), kind="stable")]
        lists, scores, counts = lists[order], scores[order], cells.counts[order]
        flagged = np.concatenate(([0], np.cumsum(counts)))
        hits = np.concatenate(([0], np.cumsum(counts * cells.present[order])))
        ends = np.flatnonzero(np.append((np.diff(scores) != 0) | (np.diff(lists) != 0), True)) + 1
        positives = np.flatnonzero(cells.present[order])
        last = ends[ends.searchsorted(positives, "right")]
        first = lists.searchsorted(np.arange(n_lists))[lists[positives]]
        self.lists, self.counts = lists[positives], counts[positives]
        self.hits, self.flagged = hits[last] - hits[first], flagged[last] - flagged[first]
        self.n_positives = np.bincount(self.lists, self.counts, n_lists)

    def average_precisions(self) -> Matrix:
        """0 for a list with no positive."""
        sums = np.bincount(
            self.lists, self.counts * self.hits / self.flagged, len(self.n_positives)
        )
        return sums / self.n_positives.clip(1e-9)
