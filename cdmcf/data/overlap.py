"""The steps and concepts that two tables of scores have in common."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import some_of, warn
from cdmcf.data import joining, tables
from cdmcf.data.tables import Data, Table
from cdmcf.data.timelines import Groups


def common_part(before: Data, after: Data, groups: Groups) -> tuple[Table, Table, Groups]:
    """Both tables on the same rows and columns, in the order of `after`, and those rows' groups.

    Two DataFrames are joined by their ids and names, and what only one has is reported.
    """
    old, new = tables.as_scores(before, "logit"), tables.as_scores(after, "logit")
    if old.index is None or new.index is None or old.names is None or new.names is None:
        if old.values.shape != new.values.shape:
            raise ValueError(
                f"the scores have the shape {old.values.shape} before and {new.values.shape} "
                "after; use DataFrames to match them by name"
            )
        named = new if old.index is None else old
        return replace(named, values=old.values), replace(named, values=new.values), groups
    columns = tables.find_columns(old, new.names, len(new.names), "the scores after")
    if columns is None and old.index.equals(new.index):
        return old, new, groups

    columns = np.arange(len(new.names)) if columns is None else columns
    rows = _rows(old.index, new.index)
    kept_rows, kept_columns = np.flatnonzero(rows >= 0), np.flatnonzero(columns >= 0)
    if lone := len(old.index) + len(new.index) - 2 * len(kept_rows):
        warn(f"{lone:,} steps are scored only before or only after, and are left out")
    if names := sorted(set(old.names) ^ set(new.names)):
        warn(f"concepts that are scored only before or only after are left out: {some_of(names)}")
    if groups is not None and np.shape(groups) == rows.shape:
        groups = np.asarray(groups)[kept_rows]
    index, names = new.index[kept_rows], [new.names[column] for column in kept_columns]
    first, second = (
        tables.as_scores(pd.DataFrame(values, index, names, copy=False), "logit")
        for values in (
            old.values[np.ix_(rows[kept_rows], columns[kept_columns])],
            new.values[np.ix_(kept_rows, kept_columns)],
        )
    )
    return first, second, groups


def _rows(old: pd.Index, new: pd.Index) -> Matrix:
    """The row of `old` for each row of `new`, or -1."""
    if old.equals(new):
        return np.arange(len(new))
    try:
        rows = joining.find_rows(new, old)
        if (rows >= 0).any():
            return rows
    except ValueError:  # its message is about labels
        pass
    raise ValueError(
        "the steps before do not match those after; give both tables the same video ids and the "
        "same steps or times, each once"
    )
