"""Labels given as one class a step, turned into a column for each class."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd

from cdmcf._core import native
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import some_of
from cdmcf.data import containers
from cdmcf.data.containers import UNKNOWN, Unpacked

MOST_UNNAMED_CELLS = 1 << 31  # one stray id must not ask for all the memory there is


def is_batch(labels: Any, lengths: Indices | None) -> bool:
    """Whether labels with two axes are videos x steps, and not steps x concepts."""
    if containers.depth(labels) != 2 or hasattr(labels, "columns") or hasattr(labels, "data_vars"):
        return False
    if isinstance(labels, dict) or "video" in getattr(labels, "dims", ()):
        return True
    if lengths is not None and lengths.dtype.kind in "iuf":
        return bool(np.shape(lengths) == (containers.count(labels),) != (lengths.sum().item(),))
    if not isinstance(labels, list | tuple):
        return False
    if not containers.is_rectangular(labels, 2):
        return True
    cells = containers.array_of(labels, "labels")
    return cells.dtype.kind in "US" or (cells.dtype.kind in "iu" and cells.max(initial=0) > 1)


def with_columns(
    labels: Unpacked, names: list[str] | None = None, width: int | None = None
) -> Unpacked:
    """Labels that are one class a step, spread over the scores' columns.

    Others stay as they are.
    """
    values, name = labels.values, labels.names[0] if labels.names else None
    is_vector = values.ndim == 1
    if not is_vector and values.shape[1:] != (1,):
        return labels
    vector = values.reshape(-1)
    if vector.dtype.kind in "biuf":
        is_binary = not (vector > 1).any()
        if name in (names or ()) or (not is_vector and (is_binary or width in (None, 1))):
            return replace(labels, values=vector[:, None])
        if is_binary and (width == 1 or (width is None and vector.dtype.kind == "b")):
            return replace(labels, values=vector[:, None], names=None)
        if vector.dtype.kind == "b" and width != 2:
            raise ValueError(
                f"the labels are one True or False a step, but there are {width} concepts; give "
                "a column for each, or one class id or name a step"
            )
    spread, found = _one_hot(vector, names, width)
    return replace(labels, values=spread, names=found, repack=None)


def _one_hot(
    classes: Matrix, names: Sequence[str] | None, width: int | None
) -> tuple[Matrix, list[str] | None]:
    """The labels of the scores' `width` columns, and their names if the classes go by name.

    With no scores, the columns are the sorted names, or the ids from 0 to the highest.
    """
    codes, distinct = _factorize(classes)
    if not any(isinstance(value, str) for value in distinct):
        distinct = [_whole(value) for value in distinct]
        if names is None or not all(re.fullmatch(r"-?\d+", name) for name in names):
            columns, width = _by_position(distinct, width, len(classes))
            return _spread(columns[codes], width), None
        distinct = [None if i < 0 and str(i) not in names else i for i in distinct]
    texts = ["" if value is None else str(value) for value in distinct]
    if width is None:
        names = sorted(set(texts) - {""})
        _check_size(len(names), len(classes))
    elif names is None:
        raise ValueError(
            f"the labels are names, such as {texts[0]!r}, but the columns of the scores have none; "
            "pass the scores as a DataFrame, or each class as its column's position"
        )
    places = {name: place for place, name in enumerate(names or ())}
    if strangers := [text for text in texts if text and text not in places]:
        raise ValueError(
            f"the scores have no column for the class {some_of(strangers, places)}; spell it as "
            "its column, label its steps None for unknown, or give it a column of NaN"
        )
    columns = np.array([*(places.get(text, UNKNOWN) for text in texts), UNKNOWN])
    return _spread(columns[codes], max(1, len(places))), list(places) or None


def _factorize(classes: Matrix) -> tuple[Indices, list[Any]]:
    """Each step's place among the distinct classes; -1 for None and NaN."""
    if classes.dtype.kind in "biu":
        distinct, codes = np.unique(classes, return_inverse=True)
    else:
        codes, distinct = pd.factorize(
            classes.astype(str) if classes.dtype.kind == "S" else classes
        )
    return codes, distinct.tolist()


def _whole(value: Any) -> int:
    try:
        if value == int(value):
            return int(value)
    except TypeError, ValueError, OverflowError:
        pass
    raise ValueError(
        f"the label {value!r} is no class; give a name or a whole number for each step"
    )


def _by_position(ids: list[int], width: int | None, n_steps: int) -> tuple[Indices, int]:
    highest = max(ids, default=0)
    if width is None:
        width = max(1, highest + 1)
        _check_size(width, n_steps)
    if highest >= width:
        raise ValueError(
            f"the labels have the class {highest}, but the scores have {width} columns; count "
            "classes from 0 in the order of the columns, with -1 for unknown"
        )
    return np.array([*(max(UNKNOWN, i) for i in ids), UNKNOWN]), width


def _check_size(width: int, n_steps: int) -> None:
    if width > native.MAX_CONCEPTS or width * n_steps > MOST_UNNAMED_CELLS:
        raise ValueError(
            f"the labels would make {width:,} classes of {n_steps:,} steps, which is too many; "
            "number the classes from 0, with -1 for unknown"
        )


def _spread(columns: Indices, width: int) -> Matrix:
    labels = np.zeros((len(columns), width), np.int8)
    labels[np.arange(len(columns)), columns] = 1
    labels[columns < 0] = UNKNOWN
    return labels
