"""Grids of steps, and the detections that are laid on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf.data.frames import index_of
from cdmcf.data.timelines import TIME_DIGITS, ranges
from cdmcf.io._windows import Windows, distinct_spans, find_windows
from cdmcf.io.parts import Part, check_size, gather, in_order, table_of

# A recording may have more steps than this only if it has a row for one in so many.
LONGEST_GRID, MOST_STEPS_A_ROW = 2_000_000, 10_000


@dataclass(frozen=True)
class Grid:
    """The steps of a sparse export. Named steps have no `ends`: they are those that have rows."""

    windows: Windows | None  # for times
    first: int  # for step numbers
    stride: int
    ends: pd.Series | None  # each video's last second or step
    floor: float  # the score of a cell that has no row

    def steps(self) -> NDArray[np.int64]:
        """How many steps each video has."""
        assert self.ends is not None
        ends = self.ends.to_numpy(float)
        counts = (
            self.windows.to_cover(ends) if self.windows else (ends - self.first) // self.stride + 1
        )
        return np.nan_to_num(counts).clip(max=2.0**62).astype(np.int64)

    def keys(self, concepts: int) -> pd.DataFrame:
        assert self.ends is not None
        counts = self.steps()
        check_size(counts.sum(dtype=float), concepts)
        places, videos = ranges(np.zeros_like(counts), counts), self.ends.index.repeat(counts)
        if self.windows is None:
            return pd.DataFrame({"video": videos, "step": self.first + self.stride * places})
        start = places * float(self.windows.hop)
        times = {"start": start, "end": start + self.windows.length}
        return pd.DataFrame(
            {"video": videos, **{k: t.round(TIME_DIGITS) for k, t in times.items()}}
        )


def find_grid(
    first: Part,
    rows: Iterable[pd.DataFrame],
    videos: Sequence[str],
    known: Sequence[pd.DataFrame],
    step: float | None,
    least: float,
) -> Grid:
    """Find the grid that has all `videos`, and reaches to their `rows` and to those of `known`.

    `rows` come some whole videos at a time, and `least` is the lowest score among them.
    """
    floor, like = 0.0 if least >= 0 else least - 1, first.rows.iloc[:0]
    if "step" in like and like["step"].dtype.kind not in "iu":
        return Grid(None, 0, 1, None, floor)
    known = [other for other in known if list(other.columns) == list(like.columns)]
    marks, lasts = (like[["step"]] if "step" in like else distinct_spans(like)), [_lasts(like)]
    for some in rows:
        own = some[["step"]] if "step" in like else distinct_spans(some)
        marks = pd.concat([marks, own]).drop_duplicates()
        lasts.append(_lasts(some))
    last = pd.concat(lasts)
    if "step" in like:
        steps = np.concatenate([table["step"] for table in (marks, *known)]).astype(np.int64)
        origin, windows = int(steps.min()) if len(steps) else 0, None
        # Any two steps would be neighbours on a grid of their own.
        stride = int(np.gcd.reduce(steps - origin)) if len(np.unique(steps)) > 2 else 1
    else:
        origin, stride, windows = 0, 1, find_windows(first.path, marks, first.window, step)
        firsts, counts = windows.place(last["start"].to_numpy(), last["end"].to_numpy())
        last["end"] = (firsts + counts - 1) * windows.hop + windows.length
    return _checked(first, Grid(windows, origin, stride, _ends(videos, last, *known), floor), last)


def regular_grid(
    first: Part,
    rows: pd.DataFrame,
    videos: Sequence[str],
    known: Sequence[pd.DataFrame],
    step: float,
) -> Grid:
    """Return steps of `step` seconds that reach to all `rows`, and to those of `known`."""
    grid = Grid(Windows(step, step), 0, 1, _ends(videos, rows, *known), 0)
    return _checked(first, grid, _lasts(rows))


def _lasts(rows: pd.DataFrame) -> pd.DataFrame:
    """Each video's greatest keys, and its number of rows."""
    by_video = rows.groupby("video", sort=False)
    return by_video.max().assign(rows=by_video.size()).reset_index()


def _ends(videos: Sequence[str], *tables: pd.DataFrame) -> pd.Series:
    key = "step" if "step" in tables[0] else "end"
    ends = pd.concat([rows[["video", key]] for rows in tables]).groupby("video")[key].max()
    ends = ends.reindex(pd.Index(list(videos), dtype="str"))
    return ends if key == "step" else ends.fillna(0.0)


def _checked(first: Part, grid: Grid, lasts: pd.DataFrame) -> Grid:
    """Refuse a recording that a few rows would make too long, as a wrong unit of time does."""
    assert grid.ends is not None
    n_rows = lasts.set_index("video")["rows"].reindex(grid.ends.index, fill_value=0).to_numpy()
    steps = grid.steps()
    if len(long := np.flatnonzero(steps > np.maximum(LONGEST_GRID, MOST_STEPS_A_ROW * n_rows))):
        video = int(long[0])
        raise ValueError(
            f"{first.path}: {grid.ends.index[video]!r} would have {steps[video]:,} steps from "
            f"{n_rows[video]:,} rows, past the limit of {LONGEST_GRID:,} or {MOST_STEPS_A_ROW:,} "
            "a row; check that times are seconds from the start of each recording"
        )
    return grid


def lay_detections(parts: Sequence[Part], grid: Grid, *known: pd.DataFrame) -> pd.DataFrame:
    """Make the table of a sparse export. Named steps are those of the parts, and of `known`."""
    rows, concepts, (cell_rows, columns, values) = gather(parts)
    if grid.ends is None:
        alike = [other for other in known if list(other.columns) == list(rows.columns)]
        keys = pd.concat([rows, *alike]).drop_duplicates()
        check_size(len(keys), len(concepts))
        keys = keys.iloc[in_order(keys)]
        first = pd.MultiIndex.from_frame(keys).get_indexer(pd.MultiIndex.from_frame(rows))
        counts = np.ones_like(first)
    else:
        keys, steps = grid.keys(len(concepts)), grid.steps()
        first, counts = _place(rows, grid)
        first += (np.cumsum(steps) - steps)[grid.ends.index.get_indexer(pd.Index(rows["video"]))]
        if grid.windows and grid.windows.snaps:  # a recording's last window may be cut short
            lengths = (rows["end"] - rows["start"]).to_numpy()
            short = lengths < grid.windows.length - grid.windows.slack / 2
            ends = keys["end"].to_numpy(copy=True)
            ends[first[short]] = rows["end"].to_numpy()[short]
            keys["end"] = ends
    matrix = np.full((len(keys), len(concepts)), grid.floor)
    counts = counts[cell_rows]
    check_size(counts.sum(dtype=float), 1)
    cells = ranges(first[cell_rows], counts), np.repeat(columns, counts)
    np.maximum.at(matrix, cells, np.repeat(values, counts))
    return table_of(matrix, index_of(keys), concepts)


def _place(rows: pd.DataFrame, grid: Grid) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each row's first step in its video, and its number of steps."""
    if grid.windows is None:
        first = (rows["step"].to_numpy(np.intp) - grid.first) // grid.stride
        return first, np.ones_like(first)
    first, counts = grid.windows.place(rows["start"].to_numpy(), rows["end"].to_numpy())
    return first.astype(np.intp), counts.astype(np.intp)
