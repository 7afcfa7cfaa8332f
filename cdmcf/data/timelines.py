"""Which rows follow each other in time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from cdmcf._core.arrays import Indices
from cdmcf.data.containers import unobserved

type Groups = ArrayLike | Literal["single", "independent"] | None

TIME_DIGITS = 9  # computed times are rounded, so that 3 x 0.1 is 0.3
STEP_TOLERANCE = 0.05  # times are often saved with few digits
STEADY_SHARE, LEAST_HOPS = 0.75, 8  # of the hops between steps, for them to show a rhythm
MOST_DROPPED = 8  # steps in a row that count as not observed; a longer hole cuts the video


@dataclass(frozen=True)
class Timeline:
    """Rows sorted by video and time, and cut into stretches that have no gap."""

    order: Indices | None  # the caller's row for each sorted one; None if they are the same
    starts: Indices  # each stretch's first sorted row, then the number of rows
    videos: Indices  # each stretch's video, counted from 0 in order of appearance
    step_seconds: float | None = None  # from one step to the next, if that is known and regular
    usual_hole: float | None = None  # between a video's rows, if they have steps or times
    dropped: Indices | None = None  # steps missing before each stretch; 0 where a video is cut
    places: Indices | None = None  # once `filled`, each row's step; `order` is -1 for the others

    @cached_property
    def filled(self) -> Timeline:
        """With a step for each dropped row, so that only long holes cut a video."""
        if self.dropped is None:
            return self
        shifts = np.cumsum(self.dropped)
        steps = np.arange(self.starts[-1]) + shifts.repeat(self.lengths)
        order = np.full(steps[-1] + 1, -1)
        order[steps] = np.arange(len(steps)) if self.order is None else self.order
        cut = self.dropped == 0
        starts = np.append((self.starts[:-1] + shifts)[cut], len(order))
        places = self.unsort(steps)
        return Timeline(order, starts, self.videos[cut], self.step_seconds, places=places)

    @property
    def lengths(self) -> Indices:
        return np.diff(self.starts)

    @property
    def row_videos(self) -> Indices:
        """Each sorted row's video."""
        return np.repeat(self.videos, self.lengths)

    @property
    def is_shredded(self) -> bool:
        """Whether gaps leave stretches of only a few steps."""
        n_videos = int(self.videos[-1]) + 1 if len(self.videos) else 0
        n_gaps, n_hops = len(self.videos) - n_videos, int(self.starts[-1]) - n_videos
        return n_hops >= 100 and n_gaps > n_hops / 6

    def sort(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The caller's rows in time order. A step with no row is NaN, or -1 among integers."""
        if self.order is None:
            return rows
        steps = rows.take(self.order, axis=0)
        if self.places is not None:
            steps[self.order < 0] = unobserved(rows)
        return steps

    def unsort(self, rows: NDArray[Any]) -> NDArray[Any]:
        if self.places is not None:
            return rows.take(self.places, axis=0)
        if self.order is None:
            return rows
        restored = np.empty_like(rows)
        restored[self.order] = rows
        return restored

    def select(self, rows: Indices) -> Timeline:
        """The timeline of some sorted rows, given in rising order."""
        stretches = np.searchsorted(self.starts, rows, side="right") - 1
        starts = _starts((np.diff(stretches) != 0) | (np.diff(rows) != 1), len(rows))
        videos = np.unique(self.videos[stretches[starts[:-1]]], return_inverse=True)[1]
        return Timeline(None, starts, videos, self.step_seconds)

    def sample(self, wanted: int, block: int) -> Indices:
        """About `wanted` sorted rows, in evenly spaced blocks of neighbours."""
        n_rows = int(self.starts[-1])
        if n_rows <= wanted:
            return np.arange(n_rows)
        firsts = np.linspace(0, n_rows - block, max(1, wanted // block)).astype(np.int64)
        return (firsts[:, None] + np.arange(block)).ravel()

    @property
    def follows(self) -> NDArray[np.bool_]:
        """Whether each sorted row comes right after the one before it."""
        follows = np.ones(int(self.starts[-1]), bool)
        follows[self.starts[:-1]] = False
        return follows

    def folds(self, count: int) -> Indices:
        """Each sorted row's fold: whole videos in turn, or equal spans if there are too few."""
        if self.videos[-1] + 1 >= count:
            return self.row_videos % count
        return np.arange(self.starts[-1]) * count // self.starts[-1]


def is_timed(index: pd.Index | None) -> bool:
    """Whether the rows of a table have a start and an end."""
    return index is not None and {"start", "end"} <= set(index.names)


def check_step_seconds(fitted: float | None, given: float | None) -> None:
    """Refuse steps of another length than a model's, if both are known."""
    if fitted and given and abs(given - fitted) > STEP_TOLERANCE * fitted:
        raise ValueError(
            f"the model is for steps of {fitted:g} s, but these are {given:g} s apart; "
            "fit a model on steps of this length"
        )


def ranges(firsts: Indices, counts: Indices) -> Indices:
    """Join the ranges of `counts` integers that begin at `firsts`."""
    return np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)


def _starts(breaks: NDArray[np.bool_], n_rows: int) -> Indices:
    return np.flatnonzero(np.concatenate(([True], breaks, [True]))[: n_rows + 1]).astype(np.int64)


def number_videos(groups: Groups, n_rows: int) -> Indices:
    """Each row's video, counted from 0 in order of appearance."""
    if groups is None:
        raise ValueError(
            "groups is missing: pass each row's video, 'single' for one video, 'independent' for "
            "rows with no time axis, a list of videos, or a DataFrame with a column named 'video'"
        )
    if isinstance(groups, str):
        if groups not in ("single", "independent"):
            raise ValueError(f"groups must be one id a row, 'single' or 'independent': {groups!r}")
        return np.arange(n_rows, dtype=np.int64) * (groups == "independent")
    ids = np.asarray(groups)
    if ids.shape != (n_rows,):
        raise ValueError(f"groups has shape {ids.shape}; give one id for each of {n_rows} rows")
    if ids.dtype.kind in "iub":
        if not np.count_nonzero(ids[1:] < ids[:-1]):
            rises = np.zeros(n_rows, np.int64)
            rises[1:] = ids[1:] != ids[:-1]
            return rises.cumsum()
        numbers = ids.astype(np.int64)
        if numbers[0] == numbers.min() == 0 and np.diff(np.maximum.accumulate(numbers)).max() == 1:
            return numbers
        starts = _starts(ids[1:] != ids[:-1], n_rows)
        _, first, numbers = np.unique(ids[starts[:-1]], return_index=True, return_inverse=True)
        return np.repeat(np.argsort(np.argsort(first))[numbers], np.diff(starts))
    numbers = pd.factorize(ids)[0]
    if (numbers < 0).any():
        raise ValueError(f"row {np.argmin(numbers)} has no video; give every row an id")
    return numbers.astype(np.int64)


def from_groups(groups: Groups, n_rows: int) -> Timeline:
    """The timeline of rows that are in time order within each video."""
    if isinstance(groups, str) and groups == "single" and n_rows:
        return Timeline(None, np.array([0, n_rows], np.int64), np.zeros(1, np.int64))
    videos, order = number_videos(groups, n_rows), None
    if np.count_nonzero(videos[1:] < videos[:-1]):
        order = np.argsort(videos, kind="stable")
        videos = videos[order]
    starts = _starts(videos[1:] != videos[:-1], n_rows)
    return Timeline(order, starts, videos[starts[:-1]])


def from_lengths(lengths: Indices) -> Timeline:
    """The timeline of videos that lie end to end."""
    starts = np.append(0, np.cumsum(lengths[lengths > 0]))
    return Timeline(None, starts, np.arange(len(starts) - 1))


class RepeatedStepError(ValueError):
    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row


def time_order(videos: Indices, start: NDArray[Any]) -> Indices | None:
    """The order by video and then by time; None if the rows have it already."""
    is_later = (videos[1:] == videos[:-1]) & (start[1:] >= start[:-1])
    return None if (is_later | (videos[1:] > videos[:-1])).all() else np.lexsort((start, videos))


def holes_between(start: NDArray[Any], end: NDArray[Any] | None) -> NDArray[Any]:
    return start[1:] - (start if end is None else end)[:-1]


def missing_steps(start: NDArray[Any], end: NDArray[Any] | None, usual: Any) -> NDArray[Any]:
    """How many steps would fit before each sorted row but the first; infinite after NaN.

    Windows may overlap, or be spaced out, so a gap is a hole half a step above the `usual`. Of
    two windows that lie apart, the shorter is the step.
    """
    excess, hop = holes_between(start, end) - usual, np.broadcast_to(usual, len(start) - 1)
    if end is not None:
        spans = end - start
        hop = hop + np.where(hop < 0, spans[:-1], np.minimum(spans[:-1], spans[1:]))
    gaps = np.flatnonzero(~(excess <= hop / 2))
    missing = np.zeros(len(hop))
    missing[gaps] = np.inf
    gaps = gaps[(hop[gaps] > 0) & np.isfinite(excess[gaps])]
    missing[gaps] = np.maximum(1, np.ceil(excess[gaps] / hop[gaps] - 0.5))
    return missing


def dropped_steps(missing: NDArray[Any]) -> Indices:
    """Of `missing_steps`, those that count as not observed: none where there are too many."""
    return np.where(missing <= MOST_DROPPED, missing, 0).astype(np.int64)


def is_steady(n_hops: Any, n_without_gap: Any) -> Any:
    return (n_hops >= LEAST_HOPS) & (n_without_gap > STEADY_SHARE * n_hops)


def _missing_within(
    videos: Indices, start: NDArray[Any], end: NDArray[Any] | None, usual: float
) -> NDArray[Any]:
    """`missing_steps` in videos. One that is all gaps, but steady, has a rhythm of its own."""
    together, owners = videos[1:] == videos[:-1], videos[1:]
    missing = missing_steps(start, end, usual)
    n_hops, n_linked = (
        np.bincount(owners[pairs], minlength=videos[-1] + 1)
        for pairs in (together, together & (missing == 0))
    )
    if ((n_linked == 0) & (n_hops >= LEAST_HOPS)).any():
        least = np.full(videos[-1] + 1, np.inf)
        np.minimum.at(least, owners[together], holes_between(start, end)[together])
        own = missing_steps(start, end, least[owners])
        n_own = np.bincount(owners, together & (own == 0))
        missing = np.where(((n_linked == 0) & is_steady(n_hops, n_own))[owners], own, missing)
    missing[~together] = np.inf
    return missing


def _usual_hole(
    start: NDArray[Any], end: NDArray[Any] | None, together: NDArray[np.bool_]
) -> float:
    """The hole between rows that follow each other: negative if windows overlap."""
    holes = holes_between(start, end)[together]
    if end is None and holes.min() == 1:
        return 1
    least, usual = np.quantile(holes, [0.05, 0.25], method="lower").tolist()
    if end is None:
        return float(usual)
    slack = STEP_TOLERANCE * np.median(end - start)
    if abs(least) <= slack:
        return float(min(usual, max(least, 0)))  # windows touch, however many are missing
    if usual > slack:
        # Only a steady rhythm shows that a hole is the spacing of windows, and no missing step.
        linked = together & (missing_steps(start, end, usual) == 0)
        if not (linked[1:] & linked[:-1]).any() or _regular_hop(np.diff(start)[linked]) is None:
            return 0
    return float(usual)


def _regular_hop(hops: NDArray[Any]) -> float | None:
    if not len(hops):
        return None
    typical = float(np.median(hops))
    is_regular = np.mean(abs(hops - typical) <= STEP_TOLERANCE * typical) > STEADY_SHARE
    return float(f"{typical:.6g}") if is_regular else None


def from_times(
    videos: Indices, start: NDArray[Any], end: NDArray[Any] | None, usual: float | None = None
) -> Timeline:
    """The timeline of rows that have seconds or, with no `end`, step numbers.

    Rows that are a share of a larger table take its `usual` hole, and so have the same gaps.
    """
    if (order := time_order(videos, start)) is not None:
        videos, start, end = videos[order], start[order], None if end is None else end[order]
    together, hops = np.diff(videos) == 0, np.diff(start)
    if (repeats := np.flatnonzero(together & (hops == 0))).size:
        raise RepeatedStepError(int(repeats[0] if order is None else order[repeats[0]]))

    if not together.any():
        starts = _starts(~together, len(videos))
        return Timeline(order, starts, videos[starts[:-1]], None, usual)
    usual = _usual_hole(start, end, together) if usual is None else usual
    missing = _missing_within(videos, start, end, usual)
    starts = _starts(missing > 0, len(videos))
    step_seconds = None if end is None else _regular_hop(hops[missing == 0])
    dropped = dropped_steps(np.append(np.inf, missing[starts[1:-1] - 1]))
    return Timeline(
        order, starts, videos[starts[:-1]], step_seconds, usual, dropped if dropped.any() else None
    )
