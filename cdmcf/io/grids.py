"""Grids of steps, and the detections that are laid on them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf.data.joining import SAME_TIME
from cdmcf.data.timelines import TIME_DIGITS, ranges
from cdmcf.io.parts import Part, check_size, gather, in_order, table_of

_BIRDNET_WINDOW = 3.0  # seconds; for an export with no row to measure
_MOST_OVERLAP = 30  # BirdNET's windows of 3 s start at least 0.1 s apart

Spacing = tuple[float, float]  # a window's length and hop, or the first step number and the stride


def last_ends(videos: Sequence[str], *spans: pd.DataFrame) -> pd.Series:
    """Return, for each of `videos`, the latest end in any of the spans."""
    ends = pd.concat([rows[["video", "end"]] for rows in spans]).groupby("video")["end"].max()
    return ends.reindex(list(dict.fromkeys(videos))).fillna(0.0)


def make_grid(ends: pd.Series, length: float, hop: float, concepts: int) -> pd.DataFrame:
    """Return steps of `length` seconds, `hop` apart, that cover each video from 0 to its end."""
    counts = steps_to_cover(ends.to_numpy(), length, hop)
    check_size(counts.sum(), concepts)
    starts = ranges(np.zeros(len(counts), np.intp), counts.astype(np.intp)) * float(hop)
    videos = np.repeat(ends.index.to_numpy(), counts.astype(np.intp))
    times = {"start": starts.round(TIME_DIGITS), "end": (starts + length).round(TIME_DIGITS)}
    return pd.DataFrame({"video": videos, **times})


def lay_detections(
    parts: Sequence[Part],
    step: float | None,
    videos: Sequence[str],
    *known: pd.DataFrame,
    spacing: Spacing | None = None,
) -> pd.DataFrame:
    """Make a table of a sparse export, in which every step and concept with no row scores 0.

    It has all `videos`, and reaches to every row of `known`. A share of a larger export takes
    the `spacing` of the whole.
    """
    rows, concepts, (cell_rows, columns, values) = gather(parts)
    if (values < 0).any():
        raise ValueError(
            f"{parts[0].path} has negative scores, so a step with no row cannot score 0; "
            "export probabilities"
        )
    known = tuple(other for other in known if list(other.columns) == list(rows.columns))
    if "step" in rows:
        grid = _step_grid(rows, known, len(concepts), spacing)
        first = pd.MultiIndex.from_frame(grid).get_indexer(pd.MultiIndex.from_frame(rows))
        counts = np.ones(len(rows), np.intp)
    else:
        length, hop = spacing or find_window(parts[0], distinct_spans(rows), step)
        whole = rows.assign(end=np.maximum(rows["end"], rows["start"] + length))
        grid = make_grid(last_ends(videos, whole, *known), length, hop, len(concepts))
        origins = grid["video"].drop_duplicates()
        first = origins.index.to_numpy()[pd.Index(origins).get_indexer(pd.Index(rows["video"]))]
        first = first + np.rint(rows["start"].to_numpy() / hop).astype(np.intp)
        counts = steps_to_cover((rows["end"] - rows["start"]).to_numpy(), length, hop).astype(
            np.intp
        )
        short = (rows["end"] < whole["end"] - SAME_TIME).to_numpy()
        grid.loc[first[short], "end"] = rows["end"].to_numpy()[short]
    matrix = np.zeros((len(grid), len(concepts)))
    counts = counts[cell_rows]
    cells = ranges(first[cell_rows], counts), np.repeat(columns, counts)
    np.maximum.at(matrix, cells, np.repeat(values, counts))
    return table_of(matrix, pd.MultiIndex.from_frame(grid), concepts)


def distinct_spans(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each start and end that whole videos have, and whether it is before their last."""
    inner = rows["end"] < rows.groupby("video")["end"].transform("max")
    return rows[["start", "end"]].assign(inner=inner).drop_duplicates()


def find_stride(steps: NDArray[np.int64]) -> Spacing:
    """Return the first of some step numbers, and the longest stride that reaches them all."""
    first = int(steps.min())
    return first, int(np.gcd.reduce(steps - first)) or 1


def find_window(part: Part, rows: pd.DataFrame, step: float | None) -> Spacing:
    """Return the length of the detector's window, and the time between two, from distinct spans."""
    lengths = (rows["end"] - rows["start"]).round(TIME_DIGITS)
    # Neighbouring detections may have been merged, and a recording's last may be cut short.
    inner = lengths[rows["inner"]]
    length = inner.min() if len(inner) else lengths.max() if len(rows) else step or _BIRDNET_WINDOW
    starts = np.unique(rows["start"].to_numpy())

    def fits(hop: float) -> bool:
        return hop > 0 and bool((np.abs(starts - np.rint(starts / hop) * hop) <= SAME_TIME).all())

    hop = step or length
    if step is None and length > 0 and not fits(hop):
        spacing = math.gcd(*(round(start / SAME_TIME) for start in starts)) * SAME_TIME
        hop = round(spacing / max(math.ceil(spacing / length), 1), TIME_DIGITS)
    if (
        not fits(hop)
        or (step is None and hop * _MOST_OVERLAP < length - SAME_TIME)
        or any(starts < 0)
    ):
        raise ValueError(
            f"{part.path}: the detections do not start on a regular grid from 0 s; give the "
            "seconds from one window to the next with --step"
        )
    return float(length), float(hop)


def _step_grid(
    rows: pd.DataFrame, known: Sequence[pd.DataFrame], concepts: int, spacing: Spacing | None
) -> pd.DataFrame:
    """Return the steps in `rows` and `known` and, if they are numbers, all those between."""
    grid = pd.concat([rows, *known]).drop_duplicates()
    if not pd.api.types.is_integer_dtype(grid["step"]):
        check_size(len(grid), concepts)
        return grid.iloc[in_order(grid)]
    first, stride = map(int, spacing or find_stride(grid["step"].to_numpy()))
    counts = (grid.groupby("video", sort=False)["step"].max() - first) // stride + 1
    check_size(counts.astype(float).sum(), concepts)
    steps = first + stride * ranges(np.zeros(len(counts), np.intp), counts.to_numpy())
    return pd.DataFrame({"video": counts.index.repeat(counts.to_numpy()), "step": steps})


def steps_to_cover(seconds: NDArray[Any], length: float, hop: float) -> NDArray[np.float64]:
    return np.maximum(np.ceil((seconds - length - SAME_TIME) / hop), 0) + 1
