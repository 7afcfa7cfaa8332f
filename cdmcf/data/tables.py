"""The one table of steps: made once from what users pass, checked, and laid out for C."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from cdmcf._core import native
from cdmcf._core.arrays import Indices, Matrix, RowIndex
from cdmcf._core.errors import some_of, warn
from cdmcf.data import classes, containers, timelines
from cdmcf.data.containers import UNKNOWN as UNKNOWN
from cdmcf.data.containers import Unpacked
from cdmcf.data.containers import take_columns as take_columns
from cdmcf.data.timelines import Groups, Timeline
lazy from cdmcf.data import frames
lazy from cdmcf.data.joining import match_labels


class ArrayOrFrame(Protocol):
    """An array, a tensor or a data frame of any library."""

    def __array__(self) -> Any: ...


@dataclass(frozen=True)
class Table:
    """Steps x concepts in the caller's row order, and all that the caller said about them."""

    values: Matrix  # C-ordered float32 or float64 scores, or int8 labels
    names: list[str] | None = None  # of the concepts
    index: RowIndex | None = None  # each row's video and step or time, as far as it has them
    groups: Groups | Timeline = None
    lengths: Indices | None = None  # of the videos, if they came apart
    is_cut: bool = False  # whether the caller gave those lengths, which then hold for labels too
    scale: str | None = None  # of scores that have been checked
    sparse: bool = False  # whether a concept that it does not name scored 0
    own_index: RowIndex | None = None  # a pandas frame's, before its columns of ids joined it
    repack: Callable[[Matrix], Any] | None = None

    @cached_property
    def timeline(self) -> Timeline:
        """The rows in time order. It is an error to ask where nothing says what the videos are."""
        if isinstance(self.groups, Timeline):
            return self.groups
        if self.index is not None:
            return frames.timeline(self.index, self.row_groups)
        if self.groups is None and self.lengths is not None:
            return timelines.from_lengths(self.lengths)
        return timelines.from_groups(self.row_groups, len(self.values))

    @property
    def has_videos(self) -> bool:
        return self.row_groups is not None or self._names_videos

    @property
    def row_groups(self) -> Groups:
        """`groups` with an id for each row, even if the videos came apart."""
        groups = self.groups
        if isinstance(groups, Timeline):
            return groups.unsort(groups.row_videos)
        if self.lengths is not None and groups is None and not self._names_videos:
            groups = np.arange(len(self.lengths))
        if groups is None or isinstance(groups, str):
            return groups
        ids = containers.array_of(groups, "groups")
        is_one_a_video = self.lengths is not None and ids.shape == self.lengths.shape
        return ids.repeat(self.lengths) if is_one_a_video and self.lengths is not None else ids

    @property
    def _names_videos(self) -> bool:
        return self.index is not None and "video" in self.index.names

    def with_values(self, values: Matrix, **changes: Any) -> Table:
        """Other values on the same rows, whose timeline is not worked out again."""
        table = replace(self, values=values, **changes)
        if "timeline" in vars(self):
            vars(table)["timeline"] = self.timeline
        return table

    def like(self, values: Matrix) -> Any:
        """A row of concepts for each step, or one value, in the container that the caller used."""
        return values if self.repack is None else self.repack(values)

    def per_concept(self, values: Matrix) -> Any:
        """A Series by concept name if there are names, or else the array."""
        return by_name(values, self.names)

    def refuse(self, wrong: NDArray[np.bool_], what: str, cure: str) -> None:
        if not wrong.any():
            return
        row, column = divmod(int(np.argmax(wrong)), wrong.shape[1])
        place = f"row {row}"
        if self.index is not None:
            place = frames.describe_row(self.index, row)
        elif self.lengths is not None:
            video = int(np.cumsum(self.lengths).searchsorted(row, "right"))
            place = f"video {video}, step {row - self.lengths[:video].sum()}"
        name = column if self.names is None else self.names[column]
        raise ValueError(
            f"the {what} at {place}, column {name!r} is {self.values[row, column]!s}; {cure}"
        )


type Container = ArrayOrFrame | Sequence[ArrayOrFrame] | Mapping[Any, ArrayOrFrame]
type Data = ArrayLike | Container | Table
type Lengths = ArrayLike | None


def by_name(values: Matrix, names: Sequence[str] | None) -> Any:
    if names is None:
        return values
    return pd.Series(values, index=pd.Index(names, name="concept"))


def as_column(data: Data) -> Data:
    """A vector as a table of one concept. A Series keeps its index."""
    if containers.depth(data) != 1:
        return data
    found = containers.unpack(data, "the vector")
    return Table(found.values[:, None], index=found.index)


def as_scores(
    data: Data,
    scale: str,
    *,
    groups: Groups | Timeline = None,
    lengths: Lengths = None,
    check_ids: bool = False,
    concepts: Sequence[str] = (),
) -> Table:
    """Probabilities or, on the scale "logit", any finite numbers. NaN is allowed on both.

    On the scale "rank" only their order matters, so they may be infinite too.

    `check_ids` refuses a column of frame numbers or times, which would pass for logits, unless it
    is one of the known `concepts`. A `Table` that has been checked passes as it is.
    """
    if not isinstance(data, Table):
        table = _table(containers.unpack(data, "scores", lengths), groups, lengths)
    else:
        table = data if groups is None else replace(data, groups=groups)
        if table.scale in (scale, "probability"):
            return table
    values = _numbers(table, "scores")
    values = _laid_out(values, np.float32 if _is_narrow(values.dtype) else np.float64)
    table = table.with_values(values, scale=scale)
    if scale == "rank":
        return table
    least = np.fmin.reduce(values, axis=None, initial=0)
    most = np.fmax.reduce(values, axis=None, initial=0)
    if least == -np.inf or most == np.inf:
        table.refuse(np.isinf(values), "score", "use a finite number, or NaN if it is missing")
    if check_ids and most > 1 and table.names is not None:
        frames.refuse_ids_among(values, table.names, set(concepts))
    if scale == "probability" and (least < 0 or most > 1):
        cure = 'for logits or similarities, pass scale="logit" (--scale logit)'
        table.refuse((values < 0) | (values > 1), "probability", cure)
    return table


def as_labels(data: Data, *, groups: Groups = None, lengths: Lengths = None) -> Table:
    """1 where a concept is present, 0 where it is absent, and -1 where that is unknown.

    One class id or name a step becomes a column for each class.
    """
    if isinstance(data, Table):
        return _checked_labels(data if groups is None else replace(data, groups=groups))
    counts = None if lengths is None else containers.array_of(lengths, "lengths")
    of_vectors = classes.is_batch(data, counts)
    found = containers.unpack(data, "labels", lengths, of_vectors=of_vectors)
    return _checked_labels(_table(classes.with_columns(found), groups, lengths))


def labels_for(scores: Table, labels: Data) -> Table:
    """The labels on the rows of `scores`. Two tables with ids are joined by them."""
    table = _checked_labels(labels if isinstance(labels, Table) else _beside(scores, labels))
    if (scored := _index_to_join(scores, table.index)) is not None and table.index is not None:
        if scored.equals(table.index):
            return table
        known = pd.DataFrame(table.values, table.index, copy=False)
        joined = match_labels(pd.DataFrame(index=scored), known).to_numpy()
        return Table(_laid_out(joined, np.int8), table.names, scores.index)
    if scores.lengths is not None and table.lengths is not None:
        _check_lengths(scores.lengths, table.lengths)
    if len(table.values) != len(scores.values):
        raise ValueError(
            f"there are {len(scores.values)} rows of scores and {len(table.values)} of labels; "
            "give one of each for every step"
        )
    return table


def _index_to_join(scores: Table, labelled: pd.Index | None) -> pd.Index | None:
    """What of the scores' rows compares with the labels' index. None to pair them by position."""
    if scores.index is None or labelled is None or set(scores.index.names) == set(labelled.names):
        return scores.index
    if scores.own_index is not None and scores.own_index.names == labelled.names:
        return scores.own_index  # as when both are columns of one frame
    counts_rows = labelled.names == [None] and np.array_equal(labelled, np.arange(len(labelled)))
    return None if counts_rows else scores.index


def _table(found: Unpacked, groups: Groups | Timeline, lengths: Lengths) -> Table:
    return Table(**vars(found), groups=groups, is_cut=lengths is not None)


def _beside(scores: Table, labels: Data) -> Table:
    """The labels, as a batch if they are one, and with their classes as the scores' columns."""
    of_vectors = classes.is_batch(labels, scores.lengths)
    is_padded = scores.is_cut and containers.is_rectangular(labels, 3 - of_vectors)
    lengths = scores.lengths if is_padded else None
    found = containers.unpack(labels, "labels", lengths, of_vectors=of_vectors)
    return _table(classes.with_columns(found, scores.names, scores.values.shape[1]), None, lengths)


def _check_lengths(scored: Indices, labelled: Indices) -> None:
    if len(scored) != len(labelled):
        raise ValueError(
            f"there are {len(scored)} videos of scores and {len(labelled)} of labels; give both "
            "for every video"
        )
    for video in np.flatnonzero(scored != labelled)[:1]:
        raise ValueError(
            f"video {video} has {scored[video]} steps of scores and {labelled[video]} of labels; "
            "give one of each for every step, or lengths= if they are padded"
        )


def _numbers(table: Table, what: str) -> Matrix:
    values = table.values
    if values.ndim != 2 or values.shape[1] == 0:
        raise ValueError(
            f"{what} must be a table of steps x concepts, not of shape {values.shape}; "
            "for one concept, use reshape(-1, 1)"
        )
    if len(values) > native.MAX_STEPS or values.shape[1] > native.MAX_CONCEPTS:
        raise ValueError(
            f"{what} has {len(values):,} steps and {values.shape[1]:,} concepts; the limits are "
            f"{native.MAX_STEPS:,} and {native.MAX_CONCEPTS:,}. Is it transposed?"
        )
    try:
        if values.dtype.kind in "cmM":  # these would convert without complaint
            raise TypeError(f"it holds {values.dtype}")
        return values if values.dtype.kind in "biuf" else values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a table of numbers: {error}") from None


def _is_narrow(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize < 4 or dtype == np.float32


def _laid_out(values: Matrix, dtype: type) -> Matrix:
    values = np.ascontiguousarray(values, dtype)
    return values if values.flags.aligned else values.copy()


def _checked_labels(table: Table) -> Table:
    values = _numbers(table, "labels")
    cure = "use 1, 0, or -1 or NaN for unknown, "
    cure += "or one class a step: a vector, or with lengths= a row for each video"
    if values.dtype.kind == "f":
        unknown = np.isnan(values) | (values == UNKNOWN)
        table.refuse(~(unknown | (values == 0) | (values == 1)), "label", cure)
        values = (values == 1).view(np.int8) - unknown
    elif values.min(initial=0) < UNKNOWN or values.max(initial=0) > 1:
        table.refuse((values < UNKNOWN) | (values > 1), "label", cure)
    values = values.view(np.int8) if values.itemsize == 1 else values
    return table.with_values(_laid_out(values, np.int8))


def find_columns(
    table: Table, names: Sequence[str] | None, width: int, owner: str, unnamed_cure: str = ""
) -> Indices | None:
    """The table's column for each of `owner`'s concepts, or -1. None if they are the same.

    Columns are matched by name when both sides have names, and by position otherwise.
    `unnamed_cure` ends the error if `owner` has no names and too few concepts.
    """
    if names is None or table.names is None:
        if (given := table.values.shape[1]) != width:
            cure = "give the same columns to both, or name them in both to match them by name"
            if names is None and given > width:
                cure += unnamed_cure
            raise ValueError(f"got {given} concepts, but there are {width} in {owner}; {cure}")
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


@dataclass(frozen=True)
class Matched:
    """A table's scores in a model's column order and in time order, with the way back."""

    table: Table
    timeline: Timeline  # with a step for each dropped row, whose scores are NaN
    columns: Indices | None
    values: Matrix

    def unsorted(self, results: Matrix) -> Matrix:
        """`results` on the table's rows and columns. Unknown concepts pass through."""
        results = self.timeline.unsort(results)
        if self.columns is None:
            return results
        known = self.columns >= 0
        whole = self.table.values.astype(np.float64)
        whole[:, self.columns[known]] = results[:, known]
        return whole

    def restore(self, results: Matrix) -> Any:
        """`unsorted`, in the container that the caller used."""
        return self.table.like(self.unsorted(results))


def match(table: Table, names: Sequence[str] | None, width: int) -> Matched:
    timeline = table.timeline.filled
    unseen_classes = (
        ". A model that was fitted to class ids alone knows none above the highest that occurred: "
        "fit it to labels that have a column for every class"
    )
    columns = find_columns(table, names, width, "the model", unseen_classes)
    if columns is not None and names is not None and table.names is not None:
        known = set(names)
        if strangers := [name for name in table.names if name not in known]:
            warn(f"the model does not know {some_of(strangers, names)}: left unchanged")
    # A sparse export names only what scored above its cut.
    values = take_columns(table.values, columns, 0 if table.sparse else None)
    return Matched(table, timeline, columns, timeline.sort(values))
