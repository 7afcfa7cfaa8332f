"""Labelled intervals, laid on the steps of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import some_of, warn
from cdmcf.data.joining import SAME_TIME
from cdmcf.io.parts import Part, all_videos, check_size, gather, table_of

_ROUNDING = 0.02  # of a step


def lay_intervals(parts: Sequence[Part], index: pd.Index) -> pd.DataFrame:
    """Label a step 1 where an interval overlaps it, and -1 in videos that no file mentions.

    A checked detection gives its verdict to its own windows, and all others are unknown.
    """
    if "start" not in index.names:
        raise ValueError(
            f"{parts[0].path} has times, and the scores have steps; give the seconds from one "
            "step to the next with --step"
        )
    rows, concepts, (cell_rows, columns, values) = gather(parts)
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
    kept, are_checks = owners >= 0, parts[0].kind == "checks"
    # Complex numbers sort by video and then by time, so all videos are searched at once.
    bounds = [videos + 1j * steps[name].to_numpy(float) for name in ("start", "end")]
    orders = [np.argsort(times, kind="stable") for times in bounds]
    spans = [(owners + 1j * events[name].to_numpy(float))[kept] for name in ("start", "end")]
    passed, reached = _overlapped(
        bounds[0][orders[0]], bounds[1][orders[1]], spans[0], spans[1], are_checks
    )
    stray = int((reached <= passed).sum())
    ranks = [np.argsort(order, kind="stable") for order in orders]
    matrix = np.full((len(concepts), len(steps)), -1 if are_checks else 0, np.int8)
    for label in (0, 1) if are_checks else (-1, 1):  # of two for one cell, the later counts
        own = values[kept] == label
        _mark(matrix, label, passed[own], reached[own], columns[kept][own], ranks)
    matrix = matrix.T
    matrix[np.array([video not in labelled for video in scored])[videos]] = -1
    problems = [
        f"{len(names):,} {what} ({some_of(names)})"
        for names, what in [
            (
                [v for v in scored if v not in labelled and not are_checks],
                "scored videos have no labels",
            ),
            ([v for v in labelled if v not in scored], "labelled videos have no scores"),
        ]
        if names
    ]
    if stray:
        problems.append(f"{stray:,} of {len(events):,} labelled intervals overlap no scored step")
    if problems:
        warn("; ".join(problems))
    return table_of(matrix, index, concepts)


def _overlapped(
    starts: NDArray[Any], ends: NDArray[Any], onsets: NDArray[Any], offsets: NDArray[Any], own: bool
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Count the steps, by their sorted starts and ends, before each event and up to its last.

    With `own`, an event that holds whole steps has only those, and not what overlaps them.
    """
    # An instant, or anything as short, marks the step that it falls in.
    first = onsets + 1j * SAME_TIME
    passed = ends.searchsorted(first, side="right")
    reached = starts.searchsorted(np.maximum(offsets - 1j * SAME_TIME, first), side="right")
    if own:
        slack = 1j * _ROUNDING * np.median((ends - starts).imag)
        before, within = starts.searchsorted(onsets - slack), ends.searchsorted(offsets + slack)
        passed, reached = np.where(before < within, [before, within], [passed, reached])
    return passed, reached


def _mark(
    matrix: NDArray[np.int8],
    label: int,
    passed: NDArray[np.intp],
    reached: NDArray[np.intp],
    concepts: NDArray[np.intp],
    ranks: list[NDArray[np.intp]],
) -> None:
    """Label each event's steps in its concept's row. `ranks` are those of the starts and ends."""
    bounds = np.bincount(concepts, minlength=len(matrix)).cumsum()
    for row, own in zip(matrix, np.split(np.argsort(concepts), bounds), strict=False):
        if len(own):
            begun, over = (
                np.bincount(k[own], minlength=len(row)).cumsum() for k in (passed, reached)
            )
            row[begun[ranks[1]] > over[ranks[0]]] = label
