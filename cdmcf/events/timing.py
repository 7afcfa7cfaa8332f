"""Events that have their times: joined, sifted and listed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import check_number
from cdmcf.data.intervals import Intervals, changes, slack
from cdmcf.data.timelines import TIME_DIGITS


@dataclass(frozen=True)
class Tidying:
    """The options of `find_events` of the same names."""

    min_duration: float = 0
    merge_gap: float = 0
    step_seconds: float | None = None

    def __post_init__(self) -> None:
        check_number("min_duration", self.min_duration, 0, np.inf)
        check_number("merge_gap", self.merge_gap, 0, np.inf)
        if self.step_seconds is not None:
            check_number("step_seconds", self.step_seconds, 1e-6, 1e9)


@dataclass(frozen=True)
class FoundEvents:
    """Events as they were decoded or cut."""

    events: Intervals
    videos: pd.Index
    concepts: pd.Index
    timed: bool  # in seconds, and not in steps
    tiles: bool  # whether each step has one class

    def listed(self, tidying: Tidying, model_seconds: float | None) -> pd.DataFrame:
        """The table of `find_events`."""
        unit = 1 if self.timed else tidying.step_seconds or model_seconds or 1
        tidy = _tidy_tiles if self.tiles else _tidy
        events = tidy(self.events, tidying.merge_gap / unit, tidying.min_duration / unit)
        start, end = events.start, events.end
        if unit != 1:
            start, end = np.round(start * unit, TIME_DIGITS), np.round(end * unit, TIME_DIGITS)
        # As categories, videos with no event are still there for writers to give an empty file.
        return pd.DataFrame(
            {
                "video": pd.Categorical.from_codes(events.video, self.videos, validate=False),
                "concept": self.concepts.take(events.concept),
                "start": start,
                "end": end,
                "score": events.score,
            },
            copy=False,
        )


def _tidy(events: Intervals, merge_gap: float, min_duration: float) -> Intervals:
    events = events.merged(merge_gap)
    return events.take(_lasts(events, min_duration)).in_time_order()


def _tidy_tiles(tiles: Intervals, merge_gap: float, min_duration: float) -> Intervals:
    tiles = tiles.in_time_order()
    tiles = _absorb(tiles, np.zeros(len(tiles.video), bool))
    if merge_gap:
        follows, is_gap = _follows(tiles), np.zeros(len(tiles.video), bool)
        is_gap[1:-1] = follows[1:-1] & follows[2:] & (tiles.concept[:-2] == tiles.concept[2:])
        is_gap &= tiles.lengths <= merge_gap + slack(tiles.end)
        # Where two classes alternate, the one that came first is kept.
        places = np.arange(len(is_gap))
        is_gap &= (places - np.maximum.accumulate(np.where(is_gap, 0, places))) % 2 == 1
        tiles = _absorb(tiles, is_gap)
    return _absorb(tiles, ~_lasts(tiles, min_duration))


def _follows(tiles: Intervals) -> Matrix:
    """Whether each segment starts where the one before ends."""
    return ~changes(tiles.video) & (tiles.start <= np.roll(tiles.end, 1))


def _absorb(tiles: Intervals, dropped: Matrix) -> Intervals:
    """Dropped segments take the class of the one before or, failing that, of the one after."""
    classes, follows = tiles.concept, _follows(tiles)
    if dropped.any():
        stretches = np.cumsum(~follows)
        kept = pd.Series(classes).mask(dropped).groupby(stretches).ffill()
        classes = kept.groupby(stretches).bfill().fillna(-1).to_numpy(np.int64)
    tiles = tiles._replace(concept=classes, score=np.where(dropped, 0, tiles.score))
    tiles = tiles.joined(changes(classes) | ~follows)
    return tiles.take(tiles.concept >= 0)


def _lasts(events: Intervals, duration: float) -> Matrix:
    return events.lengths >= duration - slack(events.end)
