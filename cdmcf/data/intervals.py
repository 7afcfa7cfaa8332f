"""Events as arrays: what `find_events` lists, and what labels show."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.frame_libraries import to_pandas
from cdmcf.data.joining import SAME_TIME
from cdmcf.data.runs import Runs
from cdmcf.data.steps import StepTimes
from cdmcf.data.timelines import ranges

EVENT_COLUMNS = ["video", "concept", "start", "end", "score"]


def checked_events(events: Any, what: str = "the events") -> pd.DataFrame:
    """A table of events from any library as that of pandas. It need have no scores."""
    table = to_pandas(events)
    if missing := [n for n in EVENT_COLUMNS[:4] if n not in getattr(table, "columns", ())]:
        raise ValueError(f"{what} have no column {missing[0]!r}; pass what find_events returns")
    start, end = (pd.to_numeric(table[n], "coerce").to_numpy(float) for n in ("start", "end"))
    for row in np.flatnonzero(~(np.isfinite(start) & np.isfinite(end) & (start <= end)))[:1]:
        raise ValueError(
            f"row {row} of {what} runs from {table['start'].iloc[row]} to "
            f"{table['end'].iloc[row]}; give each a start, and an end that is no earlier"
        )
    return table


class Intervals(NamedTuple):
    """Videos and concepts go by number."""

    video: Indices
    concept: Indices
    start: Matrix
    end: Matrix
    score: Matrix

    @classmethod
    def of_runs(cls, runs: Runs, scores: Matrix, steps: StepTimes) -> Intervals:
        end = steps.end[runs.last - 1]
        if steps.nest and len(end):
            offsets = np.cumsum(runs.lengths) - runs.lengths
            end = np.maximum.reduceat(steps.end[ranges(runs.first, runs.lengths)], offsets)
        return cls(steps.videos[runs.first], runs.column, steps.start[runs.first], end, scores)

    @classmethod
    def gathered(cls, parts: Iterable[Intervals]) -> Intervals:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def lengths(self) -> Matrix:
        return self.end - self.start

    def take(self, which: Indices | NDArray[np.bool_]) -> Intervals:
        return Intervals(*(part[which] for part in self))

    def in_time_order(self) -> Intervals:
        """By video, start and concept."""
        return self._sorted_by(self.video, self.start, self.concept)

    def merged(self, gap: float = 0) -> Intervals:
        """By concept, video and start, with those of a concept at most `gap` apart made one."""
        events = self._sorted_by(self.concept, self.video, self.start)
        opens, end = changes(events.concept) | changes(events.video), events.end
        if (~opens[1:] & (end[1:] < end[:-1])).any():
            end = pd.Series(end).groupby(opens.cumsum()).cummax().to_numpy()
        opens[1:] |= events.start[1:] - end[:-1] > gap + slack(events.start[1:])
        return events.joined(opens)

    def joined(self, opens: NDArray[np.bool_]) -> Intervals:
        """With each that does not open an event joined to the one before, at the higher score."""
        heads = np.flatnonzero(opens)
        end, score = (np.maximum.reduceat(part, heads) for part in (self.end, self.score))
        return Intervals(self.video[heads], self.concept[heads], self.start[heads], end, score)

    def _sorted_by(self, *keys: Matrix) -> Intervals:
        # The last two keys are often in order already, and then a stable sort by the first will do.
        first = keys[0]
        if len(first) and first.dtype.kind == "i":
            first = first.astype(np.min_scalar_type(first.max()))
        order = np.argsort(first, kind="stable")
        major, middle, minor = (np.diff(key[order]) for key in keys)
        if ((major == 0) & ((middle < 0) | ((middle == 0) & (minor < 0)))).any():
            order = order[np.lexsort([key[order] for key in keys[::-1]])]
        return self.take(order)


def changes(values: Indices) -> NDArray[np.bool_]:
    """Whether each value is the first, or differs from the one before."""
    return np.diff(values, prepend=-2) != 0


def slack(times: Matrix) -> Matrix:
    """How far off a difference of times may be, if they were once saved as float32."""
    return np.clip(2 * float(np.finfo(np.float32).eps) * abs(times), 1e-6, SAME_TIME)
