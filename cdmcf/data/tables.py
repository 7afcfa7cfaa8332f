"""Scores and labels as users pass them, checked and laid out for C."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdmcf._core import native
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import some_of, warn
from cdmcf.data import timelines
from cdmcf.data.timelines import Groups, Timeline

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "ArrayLike | pd.DataFrame"
UNKNOWN = -1


def is_frame(data: object) -> TypeGuard[pd.DataFrame]:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


@dataclass(frozen=True)
class Table:
    """A C-ordered matrix in the caller's row order, and what it came from."""

    values: Matrix  # float32 or float64 scores, or int8 labels
    names: list[str] | None = None
    index: pd.Index[Any] | None = None  # with the ids that were columns
    source: pd.DataFrame | None = None

    def timeline(self, groups: Groups) -> Timeline:
        if self.index is None:
            return timelines.from_groups(groups, len(self.values))
        from cdmcf.data import frames

        return frames.timeline(self.index, groups)

    def like(self, values: Matrix) -> Any:
        """`values` in the form that the caller used."""
        if self.source is None:
            return values
        from cdmcf.data import frames

        return frames.like(self.source, values)

    def per_concept(self, values: Matrix) -> Any:
        """A Series by concept name if there are names, or else the array."""
        return by_name(values, self.names)

    def refuse(self, wrong: NDArray[np.bool_], what: str, cure: str) -> None:
        if not wrong.any():
            return
        row, column = divmod(int(np.argmax(wrong)), wrong.shape[1])
        place = f"row {row}, column {column}"
        if self.index is not None and self.names is not None:
            from cdmcf.data import frames

            place = f"{frames.describe_row(self.index, row)}, column {self.names[column]!r}"
        raise ValueError(f"the {what} at {place} is {self.values[row, column]!s}; {cure}")


def by_name(values: Matrix, names: Sequence[str] | None) -> Any:
    if names is None:
        return values
    import pandas as pd

    return pd.Series(values, index=pd.Index(names, name="concept"))


def as_column(data: Any) -> Any:
    """A vector as a table of one concept. A Series keeps its index."""
    if np.ndim(data) != 1:
        return data
    return data.to_frame("concept") if hasattr(data, "to_frame") else np.asanyarray(data)[:, None]


def _as_table(data: Any, what: str) -> Table:
    if is_frame(data):
        from cdmcf.data import frames

        frame = frames.indexed(data)
        names = frames.concept_names(frame)
        table = Table(frames.numbers(frame, what), names, frame.index, data)
    else:
        if hasattr(data, "toarray"):
            data = data.toarray()
        elif type(data) is not np.ndarray and isinstance(data, np.ma.MaskedArray):
            data = np.where(np.ma.getmaskarray(data), np.nan, data.data)
        try:
            values = np.asarray(data)
            table = Table(values if values.dtype.kind in "biuf" else np.asarray(data, np.float64))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{what} must be a table of numbers: {error}") from None
    shape = table.values.shape
    if len(shape) != 2 or shape[1] == 0:
        raise ValueError(
            f"{what} must be a table of steps x concepts, not of shape {shape}; "
            "for one concept, use reshape(-1, 1)"
        )
    if shape[0] > native.MAX_STEPS or shape[1] > native.MAX_CONCEPTS:
        raise ValueError(
            f"{what} has {shape[0]:,} steps and {shape[1]:,} concepts; the limits are "
            f"{native.MAX_STEPS:,} and {native.MAX_CONCEPTS:,}. Is it transposed?"
        )
    return table


def _laid_out(table: Table, values: Matrix, dtype: type) -> Table:
    values = np.ascontiguousarray(values, dtype)
    values = values if values.flags.aligned else values.copy()
    return table if values is table.values else replace(table, values=values)


def as_scores(
    data: Data, scale: str, *, check_ids: bool = False, concepts: Sequence[str] = ()
) -> Table:
    """Probabilities or, on the scale "logit", any finite numbers. NaN is allowed on both.

    `check_ids` refuses a column of frame numbers or times, which would pass for logits, unless it
    is one of the known `concepts`.
    """
    table = _as_table(data, "scores")
    narrow = table.values.dtype.itemsize < 4 or table.values.dtype == np.float32
    table = _laid_out(table, table.values, np.float32 if narrow else np.float64)
    values = table.values
    least = np.fmin.reduce(values, axis=None, initial=0)
    most = np.fmax.reduce(values, axis=None, initial=0)
    if least == -np.inf or most == np.inf:
        table.refuse(np.isinf(values), "score", "use a finite number, or NaN if it is missing")
    if check_ids and most > 1 and table.names is not None:
        from cdmcf.data import frames

        frames.refuse_ids_among(values, table.names, set(concepts))
    if scale == "probability" and (least < 0 or most > 1):
        cure = 'for logits or similarities, pass scale="logit" (--scale logit)'
        table.refuse((values < 0) | (values > 1), "probability", cure)
    return table


def as_labels(data: Data) -> Table:
    """1 where a concept is present, 0 where it is absent, and -1 where that is unknown."""
    table = _as_table(data, "labels")
    values = table.values
    cure = "use 1, 0, or -1 or NaN for unknown"
    if values.dtype.kind == "f":
        unknown = np.isnan(values) | (values == UNKNOWN)
        table.refuse(~(unknown | (values == 0) | (values == 1)), "label", cure)
        values = (values == 1).view(np.int8) - unknown
    elif values.min(initial=0) < UNKNOWN or values.max(initial=0) > 1:
        table.refuse((values < UNKNOWN) | (values > 1), "label", cure)
    return _laid_out(table, values.view(np.int8) if values.itemsize == 1 else values, np.int8)


def find_columns(
    table: Table, names: Sequence[str] | None, width: int, owner: str
) -> Indices | None:
    """The table's column for each of `owner`'s concepts, or -1. None if they are the same.

    Columns are matched by name when both sides have names, and by position otherwise.
    """
    if names is None or table.names is None:
        if table.values.shape[1] != width:
            raise ValueError(
                f"got {table.values.shape[1]} concepts, but there are {width} in {owner}; "
                "use DataFrames throughout to match them by name"
            )
        return None
    if table.names == names:
        return None
    position = {name: column for column, name in enumerate(table.names)}
    columns = np.array([position.get(name, -1) for name in names], np.int64)
    if (columns < 0).all():
        raise ValueError(
            f"no concept in common with {owner}: got {some_of(table.names, names)}, but expected "
            f"{some_of(names)}; spell the concepts alike in both"
        )
    return columns


def take_columns(values: Matrix, columns: Indices | None) -> Matrix:
    """Those columns; where there is none, a score is unobserved and a label unknown."""
    if columns is None:
        return values
    taken = values.take(columns, axis=1)
    taken[:, columns < 0] = UNKNOWN if values.dtype == np.int8 else np.nan
    return taken


@dataclass(frozen=True)
class Matched:
    """Scores in a model's column order and in time order, with the way back."""

    table: Table
    timeline: Timeline
    columns: Indices | None
    values: Matrix

    def restore(self, results: Matrix) -> Any:
        """`results` in the caller's order and form. Unknown concepts pass through."""
        results = self.timeline.unsort(results)
        if self.columns is not None:
            known = self.columns >= 0
            whole = self.table.values.astype(np.float64)
            whole[:, self.columns[known]] = results[:, known]
            results = whole
        return self.table.like(results)


def match(
    table: Table, groups: Groups | Timeline, names: Sequence[str] | None, width: int
) -> Matched:
    timeline = groups if isinstance(groups, Timeline) else table.timeline(groups)
    columns = find_columns(table, names, width, "the model")
    if columns is not None and names is not None and table.names is not None:
        known = set(names)
        if strangers := [name for name in table.names if name not in known]:
            warn(f"the model does not know {some_of(strangers, names)}: left unchanged")
    values = take_columns(table.values, columns)
    if columns is not None and table.source is not None and table.source.attrs.get("sparse"):
        values[:, columns < 0] = 0  # a sparse export names only what scored above its cut
    return Matched(table, timeline, columns, timeline.sort(values))


def labels_for(scores: Table, labels: Data) -> Table:
    """The labels on the rows of `scores`. Two DataFrames are joined by their ids."""
    table = as_labels(labels)
    if scores.index is not None and table.index is not None:
        if not scores.index.equals(table.index):
            import pandas as pd

            from cdmcf.data.joining import match_labels

            known = pd.DataFrame(table.values, table.index, table.names, copy=False)
            return as_labels(match_labels(pd.DataFrame(index=scores.index), known))
    elif len(table.values) != len(scores.values):
        raise ValueError(
            f"there are {len(scores.values)} rows of scores and {len(table.values)} of labels; "
            "give one of each for every step"
        )
    return table
