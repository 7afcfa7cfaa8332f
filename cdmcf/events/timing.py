"""Runs of steps given their times, joined and sifted, as a table of events."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.joining import SAME_TIME
from cdmcf.data.runs import Runs
from cdmcf.data.steps import StepTimes
from cdmcf.data.timelines import TIME_DIGITS, ranges


class Tidying(NamedTuple):
    """The options of `find_events` of the same names."""

    min_duration: float = 0
    merge_gap: float = 0
    step_seconds: float | None = None


class _Events(NamedTuple):
    column: Indices
    row: Indices  # the first
    end: Matrix
    score: Matrix

    def take(self, which: Matrix) -> _Events:
        return _Events(*(part[which] for part in self))

    def joined(self, opens: Matrix) -> _Events:
        """With each event that does not open a new one joined to the one before."""
        heads = np.flatnonzero(opens)
        ends, scores = (np.maximum.reduceat(x, heads) for x in (self.end, self.score))
        return _Events(self.column[heads], self.row[heads], ends, scores)


def timed_events(
    runs: Runs,
    scores: Matrix,
    steps: StepTimes,
    concepts: pd.Index[Any],
    tidying: Tidying,
    *,
    tiles: bool = False,
) -> pd.DataFrame:
    """The table of `find_events`. Each column's runs are in order and, with `tiles`, all are."""
    unit = 1 if steps.timed else tidying.step_seconds or 1
    end = steps.end[runs.last - 1]
    if steps.nest and len(end):
        offsets = np.cumsum(runs.lengths) - runs.lengths
        end = np.maximum.reduceat(steps.end[ranges(runs.first, runs.lengths)], offsets)
    events = (_tidy_tiles if tiles else _tidy)(
        _Events(runs.column, runs.first, end, scores),
        steps,
        tidying.merge_gap / unit,
        tidying.min_duration / unit,
    )
    start, end = steps.start[events.row], events.end
    if unit != 1:
        start, end = np.round(start * unit, TIME_DIGITS), np.round(end * unit, TIME_DIGITS)
    # As categories, videos with no event are still there for writers to give an empty file.
    return pd.DataFrame(
        {
            "video": pd.Categorical.from_codes(steps.videos[events.row], steps.ids, validate=False),
            "concept": concepts.take(events.column),
            "start": start,
            "end": end,
            "score": events.score,
        },
        copy=False,
    )


def _tidy(events: _Events, steps: StepTimes, merge_gap: float, min_duration: float) -> _Events:
    events = events.take(np.argsort(events.column, kind="stable"))
    start = steps.start[events.row]
    opens = _changes(events.column) | _changes(steps.videos[events.row])
    if steps.nest:
        ends = pd.Series(events.end).groupby(opens.cumsum()).cummax()
        events = events._replace(end=ends.to_numpy())
    # Where windows overlap, so may two runs of them, and then they are one event too.
    opens[1:] |= start[1:] - events.end[:-1] > merge_gap + _slack(start[1:])
    events = events.joined(opens)
    kept = np.flatnonzero(_lasts(events, steps, min_duration))
    return events.take(kept[np.argsort(events.row[kept], kind="stable")])


def _tidy_tiles(tiles: _Events, steps: StepTimes, merge_gap: float, min_duration: float) -> _Events:
    def follows(segments: _Events) -> Matrix:
        """Whether each comes after another in the same stretch, with no long hole between."""
        return ~_changes(steps.timeline.filled.starts.searchsorted(step_of[segments.row], "right"))

    order = steps.timeline.filled.order
    step_of = np.arange(len(steps.start)) if order is None else np.flatnonzero(order >= 0)
    # Windows may overlap or lie apart, but each segment ends where the next starts.
    after, in_video = follows(tiles), ~_changes(steps.videos[tiles.row])[1:]
    end, following = tiles.end[:-1], steps.start[tiles.row[1:]]
    end[:] = np.where(after[1:] | (in_video & (end > following)), following, end)
    if merge_gap:
        is_brief = tiles.end - steps.start[tiles.row] <= merge_gap + _slack(tiles.end)
        gaps = np.zeros(len(after), bool)
        gaps[1:-1] = after[1:-1] & after[2:] & (tiles.column[:-2] == tiles.column[2:])
        tiles = _absorb(tiles, gaps & is_brief, after)
    return _absorb(tiles, ~_lasts(tiles, steps, min_duration), follows(tiles))


def _absorb(tiles: _Events, dropped: Matrix, follows: Matrix) -> _Events:
    """Dropped segments take the class of the one before or, failing that, of the one after."""
    columns = tiles.column
    if dropped.any():
        stretches = np.cumsum(~follows)
        kept = pd.Series(columns).mask(dropped).groupby(stretches).ffill()
        columns = kept.groupby(stretches).bfill().fillna(-1).to_numpy(np.int64)
    tiles = tiles._replace(column=columns, score=np.where(dropped, 0, tiles.score))
    tiles = tiles.joined(_changes(columns) | ~follows)
    return tiles.take(tiles.column >= 0)


def _changes(values: Indices) -> Matrix:
    """Whether each value is the first, or differs from the one before."""
    return np.diff(values, prepend=-2) != 0


def _lasts(events: _Events, steps: StepTimes, duration: float) -> Matrix:
    return events.end - steps.start[events.row] >= duration - _slack(events.end)


def _slack(times: Matrix) -> Matrix:
    """How far off a difference of times may be, if they were once saved as float32."""
    return np.clip(2 * float(np.finfo(np.float32).eps) * abs(times), 1e-6, SAME_TIME)
