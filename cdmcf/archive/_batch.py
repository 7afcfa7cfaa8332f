"""Some staged rows, with all that a worker needs to read them as the whole table has them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices
from cdmcf.archive import _store
from cdmcf.data.timelines import ranges
from cdmcf.io import grids
from cdmcf.io.parts import Part, join_steps


class Share(NamedTuple):
    """Some runs of rows in one staged file."""

    file: Path
    path: Path  # of the input, for messages
    columns: Indices  # the place of each of its concepts among the archive's
    firsts: Indices
    counts: Indices

    def keys(self) -> pd.DataFrame:
        return _store.load_keys(self.file, ranges(self.firsts, self.counts))

    def part(self, empty: Part) -> Part:
        """The rows, in the order that the input has them."""
        at = ranges(self.firsts, self.counts)
        rows, values = _store.load(self.file, at[self.keys()["place"].argsort()])
        concepts = [empty.concepts[column] for column in self.columns]
        return Part(self.path, empty.kind, rows.drop(columns="place"), concepts, values)


@dataclass(frozen=True)
class Batch:
    """Whole videos, or a span of one long recording."""

    empty: Part  # no rows, and the archive's concepts, keys and type of number
    shares: list[Share]
    attrs: dict[Hashable, Any]
    grid: grids.Grid | None  # of a sparse export
    chunks: Indices | None = None  # of a span, as `with_overlaps` gives them, from its first step
    stretches: Indices | None = None  # of a span: the first step and the count of each run of rows

    def read(self) -> pd.DataFrame:
        parts = [share.part(self.empty) for share in self.shares]
        parts.insert(0, replace(self.empty, path=(parts or [self.empty])[0].path))
        table = join_steps(parts) if self.grid is None else grids.lay_detections(parts, self.grid)
        table.attrs.update(self.attrs)
        return table


def groups_of(sizes: Indices, enough: int) -> list[slice]:
    """Runs of neighbours, each of which ends once it is about large `enough`."""
    before = np.cumsum(sizes) - sizes
    cuts = np.flatnonzero(np.diff(before // enough, prepend=-1, append=-1))
    return [slice(*ends) for ends in pairwise(cuts)]
