"""The labelled cells that a model is fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.models.refiner._statistics import evenly

POSITIVES, NEGATIVES = 500, 1200  # to keep of each concept
LEAST_NEGATIVES, SAMPLED_CELLS = 30_000, 1_000_000  # of all concepts together


@dataclass(frozen=True)
class Cells:
    """A sample, sorted by concept."""

    rows: Indices
    concepts: Indices
    present: Matrix  # 1.0 or 0.0
    counts: Matrix  # the cells that each stands for
    width: int

    def _bounds(self) -> Indices:
        return self.concepts.searchsorted(np.arange(self.width + 1))

    def sums(self, values: Matrix) -> Matrix:
        """For each concept, the sum of `values` along their last axis."""
        bounds = self._bounds()
        used = np.flatnonzero(np.diff(bounds))
        sums = np.zeros((*values.shape[:-1], self.width))
        sums[..., used] = np.add.reduceat(values, bounds[used], axis=-1)
        return sums

    def by_concept(self) -> Iterator[tuple[int, slice]]:
        """Each concept that has cells, and where they lie."""
        bounds = self._bounds().tolist()
        return ((c, slice(*ends)) for c, ends in enumerate(pairwise(bounds)) if ends[0] < ends[1])

    def select(self, chosen: Indices) -> Cells:
        arrays = self.rows, self.concepts, self.present, self.counts
        rows, concepts, present, counts = (array[chosen] for array in arrays)
        return Cells(rows, concepts, present, counts, self.width)


def draw_cells(labels: Matrix, interest: Matrix) -> Cells:
    """Draw from tables of concepts x steps. Negatives are drawn by their `interest`."""
    width = len(labels)
    share = min(1, SAMPLED_CELLS / (width * (POSITIVES + NEGATIVES)))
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
