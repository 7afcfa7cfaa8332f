"""The steps and concepts that two tables of scores have in common."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import some_of, warn
from cdmcf.data import joining, tables
from cdmcf.data.tables import Data, Lengths, Table
from cdmcf.data.timelines import Groups


def common_part(
    before: Data, after: Data, groups: Groups, lengths: Lengths = None
) -> tuple[Table, Table]:
    """Both tables on the same rows and columns, in the order of `after`.

    They are joined by their ids and names, if both have them, and what only one has is reported.
    """
    old, new = (
        tables.as_scores(data, "logit", groups=groups, lengths=lengths) for data in (before, after)
    )
    by_id = old.index is not None and new.index is not None
    by_name = old.names is not None and new.names is not None
    other_rows, other_columns = np.not_equal(old.values.shape, new.values.shape)
    if (other_rows and not by_id) or (other_columns and not by_name):
        raise ValueError(
            f"the scores have the shape {old.values.shape} before and {new.values.shape} "
            "after; use DataFrames to match them by name"
        )
    came_apart = old.lengths is not None and new.lengths is not None
    if (
        came_apart
        and not by_id
        and not np.array_equal(np.array(old.lengths), np.array(new.lengths))
    ):
        raise ValueError("the videos have other lengths before than after; give both the same")
    placed = old if new.index is None and (old.index is not None or not new.has_videos) else new
    first, second, names = old.values, new.values, new.names or old.names

    if old.index is not None and new.index is not None and not old.index.equals(new.index):
        rows = _rows(old.index, new.index)
        kept = np.flatnonzero(rows >= 0)
        if lone := len(first) + len(second) - 2 * len(kept):
            warn(f"{lone:,} steps are scored only before or only after, and are left out")
        first, second, groups = first[rows[kept]], second[kept], new.row_groups
        if groups is not None and np.shape(groups) == rows.shape:
            groups = np.asarray(groups)[kept]
        placed = Table(second, index=new.index[kept], groups=groups, scale="logit")

    columns = tables.find_columns(old, new.names, second.shape[1], "the scores after")
    if columns is not None and old.names is not None and new.names is not None:
        if lone_names := sorted(set(old.names) ^ set(new.names)):
            warn(
                "concepts that are scored only before or only after are left out: "
                + some_of(lone_names)
            )
        kept = np.flatnonzero(columns >= 0)
        first, second = first.take(columns[kept], axis=1), second.take(kept, axis=1)
        names = [new.names[column] for column in kept]

    shared = replace(placed, names=names, repack=None, scale="logit")
    return shared.with_values(first), shared.with_values(second)


def _rows(old: pd.Index, new: pd.Index) -> Matrix:
    """The row of `old` for each row of `new`, or -1."""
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
