"""Runs of consecutive steps, which is what events are before they have times."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cdmcf._core.arrays import Indices


class Runs(NamedTuple):
    """Each is rows `first` to `last` - 1 of one column."""

    column: Indices
    first: Indices
    last: Indices

    @property
    def lengths(self) -> Indices:
        return self.last - self.first

    def take(self, which: Indices | NDArray[np.bool_]) -> Self:
        return type(self)(*(part[which] for part in self))

    def as_cells(self, n_rows: int, width: int) -> NDArray[np.int8]:
        """1 in the cells of the runs, which must not overlap, and 0 in the others."""
        changes = np.zeros((n_rows + 1, width), np.int8)
        changes[self.first, self.column] = 1
        changes[self.last, self.column] -= 1
        return np.cumsum(changes, axis=0, out=changes)[:-1]


def find_runs(active: NDArray[np.bool_], starts: Indices) -> Runs:
    """The runs of True, by column and then by row. None crosses one of the `starts`."""
    width, edges = active.shape[1], np.empty(active.shape, bool)

    def by_column() -> tuple[Indices, Indices]:
        rows, columns = np.divmod(np.flatnonzero(edges), width)
        order = np.argsort(columns.astype(np.min_scalar_type(width)), kind="stable")
        return columns[order], rows[order]

    np.greater(active[1:], active[:-1], out=edges[1:])
    edges[starts[:-1]] = active[starts[:-1]]
    columns, firsts = by_column()
    np.greater(active[:-1], active[1:], out=edges[:-1])
    edges[starts[1:] - 1] = active[starts[1:] - 1]
    return Runs(columns, firsts, by_column()[1] + 1)
