"""Labelled intervals, laid on the steps of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import some_of, warn
from cdmcf.data.joining import SAME_TIME
from cdmcf.io.parts import Part, all_videos, check_size, gather, table_of


def lay_intervals(parts: Sequence[Part], index: pd.Index) -> pd.DataFrame:
    """Label a step 1 where an interval overlaps it, and -1 in videos that no file mentions."""
    if "start" not in index.names:
        raise ValueError(
            f"{parts[0].path} has times, and the scores have steps; give the seconds from one "
            "step to the next with --step"
        )
    rows, concepts, (cell_rows, columns, _) = gather(parts)
    steps = index.to_frame(index=False).astype({"video": str})
    check_size(len(steps), len(concepts))
    videos, ids = pd.factorize(steps["video"], sort=True)
    scored = dict.fromkeys(ids.tolist())
    labelled = dict.fromkeys(all_videos(parts))
    if not scored.keys() & labelled.keys():
        raise ValueError(
            f"no labelled video has scores: the labels have {some_of(list(labelled))} and the "
            f"scores {some_of(list(scored))}; give both the same ids"
        )
    events = rows.iloc[cell_rows]
    owners = ids.get_indexer(pd.Index(events["video"]))
    kept = owners >= 0
    # An instant, or anything as short, marks the step that it falls in.
    onsets = events["start"].to_numpy(float) + SAME_TIME
    offsets = np.maximum(events["end"].to_numpy(float) - SAME_TIME, onsets)
    # Complex numbers sort by video and then by time, so all videos are searched at once.
    matrix, stray = _cover(
        [videos + 1j * steps[name].to_numpy(float) for name in ("start", "end")],
        [(owners + 1j * times)[kept] for times in (onsets, offsets)],
        columns[kept],
        len(concepts),
    )
    matrix[np.array([video not in labelled for video in scored])[videos]] = -1
    problems = [
        f"{len(names):,} {what} ({some_of(names)})"
        for names, what in [
            ([v for v in scored if v not in labelled], "scored videos have no labels"),
            ([v for v in labelled if v not in scored], "labelled videos have no scores"),
        ]
        if names
    ]
    if stray:
        problems.append(f"{stray:,} of {len(events):,} labelled intervals overlap no scored step")
    if problems:
        warn("; ".join(problems))
    return table_of(matrix, index, concepts)


def _cover(
    steps: list[NDArray[Any]], events: list[NDArray[Any]], columns: NDArray[np.intp], width: int
) -> tuple[NDArray[np.int8], int]:
    """Mark the steps that each concept's events overlap, and count the events that miss.

    Both come as their starts and their ends.
    """
    by_start, by_end = (np.argsort(times, kind="stable") for times in steps)
    passed = steps[1][by_end].searchsorted(events[0], side="right")
    reached = steps[0][by_start].searchsorted(events[1], side="right")
    start_ranks, end_ranks = (np.argsort(order, kind="stable") for order in (by_start, by_end))
    covered = np.zeros((width, len(by_start)), np.int8)
    bounds = np.bincount(columns, minlength=width).cumsum()
    for row, own in zip(covered, np.split(np.argsort(columns), bounds), strict=False):
        begun, over = (
            np.bincount(first[own], minlength=len(by_start)).cumsum() for first in (passed, reached)
        )
        row[:] = begun[end_ranks] > over[start_ranks]
    return covered.T, int((reached <= passed).sum())
