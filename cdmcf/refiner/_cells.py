"""The labelled cells that a stack is fitted to, and their average precision."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cdmcf._tables import Matrix
from cdmcf._timeline import Indices
from cdmcf.metrics._precision import choose_cut
from cdmcf.refiner._statistics import evenly

POSITIVES, NEGATIVES = 500, 1200  # to keep of each concept
LEAST_NEGATIVES, MOST_CELLS = 30_000, 1_000_000  # of all concepts together


@dataclass(frozen=True)
class Cells:
    """A sample, sorted by concept."""

    rows: Indices
    concepts: Indices
    present: Matrix  # 1.0 or 0.0
    counts: Matrix  # the cells that each stands for
    width: int

    def sums(self, values: Matrix) -> Matrix:
        """For each concept, the sum of `values` along their last axis."""
        bounds = self.concepts.searchsorted(np.arange(self.width + 1))
        used = np.flatnonzero(np.diff(bounds))
        sums = np.zeros((*values.shape[:-1], self.width))
        sums[..., used] = np.add.reduceat(values, bounds[used], axis=-1)
        return sums

    def select(self, chosen: Indices) -> Cells:
        arrays = self.rows, self.concepts, self.present, self.counts
        rows, concepts, present, counts = (array[chosen] for array in arrays)
        return Cells(rows, concepts, present, counts, self.width)


def draw_cells(labels: Matrix, interest: Matrix) -> Cells:
    """Draw from tables of concepts x steps. Negatives are drawn by their `interest`."""
    width = len(labels)
    share = min(1, MOST_CELLS / (width * (POSITIVES + NEGATIVES)))
    quota = max(share * NEGATIVES, LEAST_NEGATIVES / width)
    rows, counts = [], []
    for truth, chance in zip(labels, interest, strict=True):
        positives, absent = np.flatnonzero(truth > 0), truth == 0
        kept = positives[evenly(len(positives), int(np.ceil(share * POSITIVES)))]
        n_negatives = np.count_nonzero(absent)
        if n_negatives > quota:
            chance = (chance / np.dot(chance, absent) + 0.3 / n_negatives) * (quota / 1.3)
            chance = np.minimum(chance, 1) * absent
        else:
            chance = absent
        # Systematic sampling: one cell wherever the running sum of chances passes a half.
        running = np.cumsum(chance, dtype=np.float64)
        drawn = running.searchsorted(np.arange(0.5, running[-1]))
        rows += [kept, drawn]
        counts += [np.full(len(kept), len(positives) / max(len(kept), 1)), 1 / chance[drawn]]
    kinds = np.repeat(np.arange(2 * width), [len(part) for part in rows])
    present = (kinds % 2 == 0).astype(np.float32)
    return Cells(np.concatenate(rows), kinds // 2, present, np.concatenate(counts), width)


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
        self.lists, self.cuts, self.counts = lists[positives], scores[positives], counts[positives]
        self.hits, self.flagged = hits[last] - hits[first], flagged[last] - flagged[first]
        self.n_positives = np.bincount(self.lists, self.counts, n_lists)

    def average_precisions(self) -> Matrix:
        """0 for a list with no positive."""
        sums = np.bincount(
            self.lists, self.counts * self.hits / self.flagged, len(self.n_positives)
        )
        return sums / self.n_positives.clip(1e-9)

    def thresholds(self, precision: float | None) -> Matrix:
        bounds = self.lists.searchsorted(np.arange(len(self.n_positives) + 1))
        found = np.full(len(self.n_positives), np.nan)
        for k in np.flatnonzero(self.n_positives):
            curve = (a[bounds[k] : bounds[k + 1]] for a in (self.cuts, self.hits, self.flagged))
            cuts, hits, flagged = curve
            found[k] = choose_cut(cuts, hits, flagged, self.n_positives[k], precision)
        return found
