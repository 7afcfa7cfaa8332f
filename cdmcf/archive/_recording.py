"""One video that is too long for a batch. Only a section of its times is ever held."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cdmcf._core import chunks
from cdmcf._core.arrays import Indices, Matrix
from cdmcf.archive import _store
from cdmcf.archive._batch import Batch, Share, groups_of
from cdmcf.data import timelines


class Recording:
    """Its rows may lie in any staged files, in each of which they are one run in order of time."""

    def __init__(self, whole: Batch, section_steps: int) -> None:
        self._whole, self._size = whole, section_steps
        # Evenly spaced times from every file show where to cut, however the rows are spread.
        stride = max(1, section_steps // (8 * len(whole.shares)))
        marks = [np.unique(_times(share)[0])[::stride].copy() for share in whole.shares]
        every = section_steps // stride
        cuts = np.unique(np.concatenate(marks))[every::every]
        self._bounds = self._rows_before(cuts)
        self._firsts = np.cumsum([0, *(len(start) for start, _ in self._sections())])
        self.steps = int(self._firsts[-1])

    def holding(self, steps: Indices) -> Iterator[tuple[Batch, Indices]]:
        """The sections with some of these rising steps, and their places in each."""
        places = steps.searchsorted(self._firsts)
        for section, (first, last) in enumerate(pairwise(places)):
            if first < last:
                shares = self._between(*self._bounds[section : section + 2])
                yield replace(self._whole, shares=shares), steps[first:last] - self._firsts[section]

    def batches(self, usual_hole: float) -> list[Batch]:
        """Runs of whole chunks, each with the overlaps that it is refined with."""
        rows, missing = self._gaps(usual_hole)
        dropped, counts = timelines.dropped_steps(missing), np.diff(rows, append=self.steps)
        firsts: Indices = rows + np.cumsum(dropped)  # from here on, a dropped row counts as a step
        bounds = chunks.with_overlaps(np.append(firsts[dropped == 0], firsts[-1] + counts[-1]))
        runs = [bounds[some] for some in groups_of(bounds[:, 2] - bounds[:, 1], self._size)]
        edges: Indices = np.unique([(run[0, 0], run[-1, -1]) for run in runs])
        at: Indices = firsts.searchsorted(edges, "right") - 1
        within: Indices = edges - firsts[at]
        first_rows = rows[at] + np.minimum(within, counts[at])
        staged = self._rows_before(self._times_of(first_rows[1:-1]))
        batches = []
        for run in runs:
            low, high = run[0, 0], run[-1, -1]
            span = edges.searchsorted([low, high])
            near = slice(at[span[0]], at[span[1]] + 1)
            start, end = (x.clip(low, high) for x in (firsts[near], firsts[near] + counts[near]))
            batch = replace(self._whole, shares=self._between(*staged[span]))
            batches.append(
                replace(batch, chunks=run - low, stretches=np.c_[start - low, end - start])
            )
        return batches

    def _gaps(self, usual_hole: float) -> tuple[Indices, Matrix]:
        """Each row that follows no other, and the steps that are missing before it."""
        if all(timelines.missing_steps(*times, usual_hole).all() for times in self._hops()):
            own = min(
                np.fmin.reduce(timelines.holes_between(*times), initial=np.inf)
                for times in self._hops()
            )
            linked = sum((timelines.missing_steps(*t, own) == 0).sum() for t in self._hops())
            usual_hole = own if timelines.is_steady(self.steps - 1, linked) else usual_hole
        rows, counts = [], []
        for first, times in zip(self._firsts, self._hops(), strict=False):
            missing = timelines.missing_steps(*times, usual_hole)
            rows.append(first + np.flatnonzero(missing))
            counts.append(missing[missing > 0])
        return np.concatenate(rows), np.concatenate(counts)

    def _hops(self) -> Iterator[tuple[Matrix, Matrix | None]]:
        """Each section's starts and any ends, after those of the step before it."""
        last = np.full((2, 1), np.nan)  # no step follows NaN
        for times in self._sections():
            start, end = np.hstack((last, times))
            yield start, end if "end" in self._whole.empty.rows else None
            last = times[:, -1:]

    def _times_of(self, steps: Indices) -> Matrix:
        pieces = np.split(steps, steps.searchsorted(self._firsts[1:-1]))
        found = zip(self._sections(), pieces, self._firsts, strict=False)
        return np.concatenate([times[0, some - first] for times, some, first in found])

    def _sections(self) -> Iterator[Matrix]:
        """The start and the end of each distinct step, in two rows, a section at a time."""
        for firsts, lasts in pairwise(self._bounds):
            times = np.hstack([_times(share) for share in self._between(firsts, lasts)])
            yield times[:, np.unique(times[0], return_index=True)[1]]

    def _rows_before(self, times: Matrix) -> Indices:
        """For each share, in a column: 0, its rows before each of `times`, and all its rows."""
        return np.transpose(
            [
                [0, *_times(share)[0].searchsorted(times), share.counts[0]]
                for share in self._whole.shares
            ]
        )

    def _between(self, firsts: Indices, lasts: Indices) -> list[Share]:
        return [
            share._replace(firsts=share.firsts + first, counts=np.array([last - first]))
            for share, first, last in zip(self._whole.shares, firsts, lasts, strict=True)
            if first < last
        ]


def _times(share: Share) -> tuple[Matrix, Matrix]:
    return _store.load_times(share.file, int(share.firsts[0]), int(share.counts[0]))
