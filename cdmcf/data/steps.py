"""When each row of a table starts and ends, for events and plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data import frames
from cdmcf.data.tables import Table
from cdmcf.data.timelines import TIME_DIGITS, Timeline, is_timed


@dataclass(frozen=True)
class StepTimes:
    """A table's rows in the order of its timeline."""

    timeline: Timeline
    ids: pd.Index  # of the videos, in order of appearance
    videos: Indices  # each step's place in `ids`
    start: Matrix
    end: Matrix
    follows: NDArray[np.bool_]  # whether a step comes after the one before with no gap
    timed: bool  # without seconds, step k lasts from k to k + 1

    @cached_property
    def nest(self) -> bool:
        """Whether any step ends before the one before it does."""
        return self.timed and bool(
            ((self.videos[1:] == self.videos[:-1]) & (self.end[1:] < self.end[:-1])).any()
        )


def find_steps(table: Table) -> StepTimes:
    timeline, index = table.timeline, table.index
    videos = timeline.row_videos
    firsts = np.flatnonzero(np.diff(videos, prepend=-1))
    timed = is_timed(index)
    if index is not None and timed:
        start, end = (timeline.sort(frames.times(index, name)) for name in ("start", "end"))
    elif index is not None and (level := frames.step_level(index)):
        start, timed = timeline.sort(frames.times(index, level)), level != "step"
        end = (start + (timeline.usual_hole or 1)).round(TIME_DIGITS) if timed else start + 1
    else:
        start = np.arange(len(videos), dtype=np.float64) - firsts[videos]
        end = start + 1
    rows = timeline.sort(np.arange(len(videos)))[firsts]
    return StepTimes(
        timeline, _ids(index, table.row_groups, rows), videos, start, end, timeline.follows, timed
    )


def _ids(index: pd.Index | None, groups: Any, rows: Indices) -> pd.Index:
    if isinstance(groups, str):
        return pd.Index(rows)
    if groups is None and index is not None:
        ids = index.take(rows).get_level_values("video")
        return (
            pd.Index(ids.to_numpy()) if isinstance(ids, pd.CategoricalIndex) else ids.rename(None)
        )
    return pd.Index(np.asarray(groups)[rows])
