"""Labels placed on the rows of scores, by video and by step or time."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import some_of, warn
from cdmcf.data.frames import describe_row, step_numbers
from cdmcf.data.timelines import is_timed

# Times this close are the same: most tools round them to milliseconds.
SAME_TIME = 1e-3


def match_labels(scores: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Return the int8 `labels` on the rows of `scores`, with -1 (unknown) where a row has none.

    Rows are joined by their index, never by position. What did not match is reported in one
    warning, and it is an error if nothing did.
    """
    if scores.index.equals(labels.index):
        return labels.set_axis(scores.index)
    rows = find_rows(scores.index, labels.index)
    found = rows >= 0
    if not found.any():
        raise ValueError(
            f"no row of the labels matches a row of the scores: the labels have "
            f"{_first_row(labels.index)} and the scores {_first_row(scores.index)}; "
            "give both the same video ids and the same steps or times"
        )
    unused = np.ones(len(labels), dtype=bool)
    unused[rows[found]] = False
    problems = [
        f"{mask.sum():,} of {len(mask):,} {what} "
        f"(in {some_of(index[mask].unique(0).astype(str).tolist())})"
        for mask, index, what in [
            (~found, scores.index, "scored steps have no labels and count as unknown"),
            (unused, labels.index, "labelled steps have no scores and are left out"),
        ]
        if mask.any()
    ]
    if problems:
        warn("; ".join(problems))
    values = labels.to_numpy().take(rows, axis=0)
    values[~found] = -1
    return pd.DataFrame(values, index=scores.index, columns=labels.columns, copy=False)


def find_rows(scored: pd.Index, labelled: pd.Index) -> NDArray[np.intp]:
    """Return the position in `labelled` of each row of `scored`, or -1."""
    if labelled.has_duplicates:
        twice = _first_row(labelled[labelled.duplicated()])
        raise ValueError(f"the labels have {twice} more than once; keep one row a step")
    if set(scored.names) != set(labelled.names) or scored.nlevels != labelled.nlevels:
        raise ValueError(
            f"the scores are indexed by {list(scored.names)} and the labels by "
            f"{list(labelled.names)}; give both the same, or turn step numbers into times with "
            "--step SECONDS"
        )
    if "video" not in scored.names:
        return labelled.get_indexer(scored)
    if scored.names == labelled.names:  # ids that agree exactly need no conversion
        rows = labelled.get_indexer(scored)
        if np.count_nonzero(rows >= 0) == min(len(scored), len(labelled)):
            return rows
    left, right = (
        index.to_frame(index=False).astype({"video": str}) for index in (scored, labelled)
    )
    if is_timed(scored):
        return _rows_by_time(left, right)
    if (
        "step" in left
        and len({pd.api.types.is_numeric_dtype(t["step"]) for t in (left, right)}) > 1
    ):
        left["step"], right["step"] = step_numbers(left["step"]), step_numbers(right["step"])
    if right.duplicated().any():
        raise ValueError("two steps of the labels have the same video and number; keep one")
    return pd.MultiIndex.from_frame(right[left.columns]).get_indexer(pd.MultiIndex.from_frame(left))


def _rows_by_time(left: pd.DataFrame, right: pd.DataFrame) -> NDArray[np.intp]:
    left, right = (
        keys.astype({"start": float, "end": float}).assign(row=keys.index).sort_values("start")
        for keys in (left, right)
    )
    pairs = pd.merge_asof(
        left,
        right,
        on="start",
        by="video",
        direction="nearest",
        tolerance=SAME_TIME,  # type: ignore[arg-type]  # pandas takes a float for float keys
    )
    pairs = pairs[(pairs["end_x"] - pairs["end_y"]).abs() <= SAME_TIME]
    rows = np.full(len(left), -1, dtype=np.intp)
    rows[pairs["row_x"].to_numpy(np.intp)] = pairs["row_y"].to_numpy(np.intp)
    return rows


def _first_row(index: pd.Index) -> str:
    return f"({describe_row(index, 0)})" if len(index) else "no rows"
