"""A frame's ids, and the timeline they give. Refining an array never imports it, nor pandas."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data import timelines
from cdmcf.data.timelines import Groups, Timeline

# What else users call a step, best first.
STEP_NAMES = (
    "shot_id",
    "frame_id",
    "frame_idx",
    "frame_index",
    "frame_number",
    "shot",
    "frame",
    "segment",
    "window",
)
TIME_NAMES = ("time_s", "time_sec", "timestamp", "timestamp_s", "seconds", "time")
_ORDERING = frozenset(("step", "start", *TIME_NAMES))  # ids that put rows in order
LEAST_ROWS_TO_JUDGE = 8


def by_column(values: Matrix) -> Matrix:
    """Lay a matrix out by column, in blocks that fit the cache: thrice as fast as all at once."""
    if values.flags.f_contiguous:
        return values
    columns = np.empty_like(values, order="F")
    for first in range(0, len(values), 512):
        columns[first : first + 512] = values[first : first + 512]
    return columns


def id_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that say where a row is. Once the index does, every column is a concept."""
    levels = set(frame.index.names)
    if "video" in levels and len(levels) > 1:
        return []
    timed = "start" in frame and ("end" in frame or "step" not in frame)
    when = ["start", "end"] if timed else ["step"]
    return [name for name in ["video", *when] if name in frame and name not in levels]


def concept_names(columns: Iterable[Hashable]) -> list[str]:
    names = [str(name) for name in columns]
    if len(set(names)) < len(names):
        name = names[pd.Index(names).duplicated().argmax()]
        raise ValueError(f"two columns are named {name!r}; rename or drop one")
    return names


def with_step(index: pd.Index, ids: Sequence[str] = ()) -> pd.Index:
    """If nothing else orders the rows, a level such as "frame" is renamed to "step"."""
    steps = [name for name in STEP_NAMES if name in index.names]
    if not steps or not _ORDERING.isdisjoint([*ids, *index.names]):
        return index
    step = steps[0]
    if len(steps) > 1:  # of shots and their frames, the frames
        step = max(steps, key=lambda name: len(index.unique(name)))
    return index.set_names(["step" if name == step else name for name in index.names])


def indexed(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its ids in the index, and only concepts as columns."""
    ids = id_columns(frame)
    if (index := with_step(frame.index, ids)) is not frame.index:
        frame = frame.set_axis(index)
    if not ids:
        return frame
    concept_names(frame.columns.tolist())  # an id may not be there twice either
    if "video" in ids and len(ids) > 1:
        return frame.drop(columns=ids).set_axis(index_of(frame[ids], sort=False))
    has_order = not _ORDERING.isdisjoint(frame.index.names)
    return frame.set_index(ids, append="video" not in ids or has_order)


def index_from(keys: pd.DataFrame) -> pd.Index:
    """The index that `indexed` would give, of columns that are all ids."""
    return with_step(index_of(keys, sort=False) if keys.shape[1] > 1 else pd.Index(keys.iloc[:, 0]))


def joined_index(
    indexes: Sequence[pd.Index | None], lengths: Indices, ids: list[Any] | None, what: str
) -> pd.Index | None:
    """One index for videos that came apart, under their `ids`. None if nothing names a row."""
    known = {*_ORDERING, "video", "end"}
    given = [index for index, length in zip(indexes, lengths, strict=True) if length]
    forms = {() if i is None else tuple(n for n in i.names if n in known) for i in given}
    if len(forms) > 1:
        one, other = (list(form) or "nothing" for form in sorted(forms)[:2])
        raise ValueError(
            f"one video of the {what} is indexed by {one} and another by {other}; give all the same"
        )
    levels = forms.pop() if forms else ()
    if not levels and ids is None:
        return None
    keys: dict[Any, Any] = {}
    for name in levels:
        first, *others = (index.get_level_values(name) for index in given if index is not None)
        keys[name] = first.append(others)
    if ids is not None or "video" not in keys:
        videos = pd.Index(range(len(lengths)) if ids is None else ids, tupleize_cols=False)
        keys.pop("video", None)
        keys = {"video": videos.repeat(lengths)} | keys
    if len(keys) == 1 and ids is not None:
        keys["step"] = timelines.ranges(np.zeros_like(lengths), lengths)
    return index_from(pd.DataFrame(keys, copy=False))


def step_level(index: pd.Index) -> str | None:
    """The level that orders rows which have no start and end: "step", or one of times."""
    return next((name for name in ("step", *TIME_NAMES) if name in index.names), None)


def index_of(keys: pd.DataFrame, *, sort: bool = True) -> pd.MultiIndex:
    """`MultiIndex.from_frame`, but quick where neighbours repeat an id or steps lie close.

    Sorting the levels is the slow part, and only an index that users slice needs it.
    """
    codes, levels = zip(*(_coded(keys[name], sort) for name in keys), strict=True)
    return pd.MultiIndex(levels, codes, names=list(keys), verify_integrity=False)


def _coded(keys: pd.Series, sort: bool) -> tuple[NDArray[Any], pd.Index]:
    cells: Any = keys.array
    if keys.dtype == np.int64 and len(keys):
        cells = keys.to_numpy()
        if 0 <= cells.min() <= cells.max() < 4 * len(cells):
            occurs = np.zeros(cells.max() + 1, bool)
            occurs[cells] = True
            return (occurs.cumsum() - 1)[cells], pd.Index(np.flatnonzero(occurs))
    changes = np.ones(len(cells), bool)
    changes[1:] = pd.array(cells[1:] != cells[:-1]).to_numpy(bool, na_value=True)
    codes, level = pd.factorize(keys[changes], sort=sort)
    return codes[changes.cumsum() - 1], level


def refuse_ids_among(scores: NDArray[Any], names: list[str], concepts: set[str]) -> None:
    """Refuse a column that counts or tells the time, which a logit's range would let through."""
    if len(scores) < LEAST_ROWS_TO_JUDGE:
        return
    ends = scores[[0, len(scores) // 2, -1]]
    is_whole = ~(abs(ends - ends.round()) > 0).any(axis=0)
    for column in np.flatnonzero((ends >= 0).all(axis=0) & (ends > 1).any(axis=0)).tolist():
        if names[column] in concepts:
            continue
        values = scores[:, column]
        counts = is_whole[column] and not is_whole.all() and (values == values.round()).all()
        counts = counts and values.min() < values.max()  # or else a logit that is clipped
        if (counts or names[column].lower() in (*TIME_NAMES, "fps")) and values.min() >= 0:
            raise ValueError(
                f"the column {names[column]!r} holds {'whole numbers' if counts else 'times'} and "
                "no scores; drop it (--ignore-column), or name it 'step' if it orders the rows"
            )


def describe_row(index: pd.Index, row: int) -> str:
    key = index[row : row + 1].tolist()[0]
    parts = zip(index.names, key if isinstance(index, pd.MultiIndex) else [key], strict=True)
    return ", ".join(f"{name or 'row'} {value!r}" for name, value in parts)


def step_numbers(steps: pd.Index | pd.Series) -> NDArray[np.float64]:
    """The last integer in each step: 10 for `shot1_10`, NaN where there is none."""
    if steps.dtype.kind in "iuf":
        return steps.to_numpy(np.float64, na_value=np.nan)
    # pandas would run Python's regular expressions, which take twenty times as long.
    texts = pa.array(steps.astype(str), pa.large_string())
    found = pc.struct_field(pc.extract_regex(texts, r"(?P<number>(?:^-)?\d+)\D*$"), 0)
    return np.asarray(found.cast(pa.float64()))


def _parsed_times(texts: pd.Index) -> pd.Index:
    """Seconds, h:mm:ss or ISO dates. Anything else stays text."""
    dates = partial(pd.to_datetime, format="ISO8601", utc=True)
    parsers: list[Any] = [pd.to_numeric, pd.to_timedelta, dates]
    for parse in parsers:
        with suppress(ValueError):
            return pd.Index(parse(texts))
    return texts


def times(index: pd.Index, name: str) -> NDArray[np.float64]:
    """The numbers of a level. Dates become seconds since the table's first."""
    level: Any = index.get_level_values(name)
    if name in TIME_NAMES and level.dtype.kind == "O":
        level = _parsed_times(level.astype(str))
    if level.dtype.kind == "M":
        level = level - (index.get_level_values("start") if name == "end" else level).min()
    if isinstance(level, pd.TimedeltaIndex):
        level = level.total_seconds()
    elif name == "step":
        level = step_numbers(level)
    found = np.asarray(level)
    found = np.asarray(
        found if found.dtype.kind in "iuf" else pd.to_numeric(found, "coerce"), np.float64
    )
    if not np.isfinite(found).all():
        row = describe_row(index, int(np.argmin(np.isfinite(found))))
        raise ValueError(f"{row}: the {name} is not a number; give every row one")
    return found


def timeline(index: pd.Index, groups: Groups, usual_hole: float | None = None) -> Timeline:
    if groups is None and isinstance(index, pd.MultiIndex) and "video" in index.names:
        groups = index.codes[index.names.index("video")]
        if (missing := np.flatnonzero(np.asarray(groups) < 0)).size:
            raise ValueError(f"row {missing[0]} has no video; give every row an id")
    elif groups is None and index.name == "video":
        groups = index
    timed = timelines.is_timed(index)
    level = "start" if timed else step_level(index)
    if level is None:
        if "start" in index.names:
            raise ValueError("the rows have a start but no end; add 'end', or rename it to 'step'")
        return timelines.from_groups(groups, len(index))
    videos = timelines.number_videos(groups, len(index))
    start, end = times(index, level), times(index, "end") if timed else None
    try:
        return timelines.from_times(videos, start, end, usual_hole)
    except timelines.RepeatedStepError as error:
        row = describe_row(index, error.row)
        raise ValueError(f"{row}: the step occurs twice in its video; keep one row") from None


def shot_ids(index: pd.Index) -> list[str]:
    """What runs and searches call each row: its step if that is unique text, else video_number."""
    keys = index.to_frame(index=False)
    if "step" in keys:
        shots = keys["step"]
    else:
        shots = keys.groupby("video")["start"].rank(method="first").astype(int) - 1
    if pd.api.types.is_numeric_dtype(shots) or shots.duplicated().any():
        shots = keys["video"].astype(str) + "_" + shots.astype(str)
    return shots.tolist()
