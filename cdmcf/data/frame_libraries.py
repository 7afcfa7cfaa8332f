"""Frames and series of pandas, and through Narwhals of any library: unpacked, and made again."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals.stable.v2 as nw

from cdmcf._core.arrays import Matrix
from cdmcf.data import containers
from cdmcf.data.containers import Unpacked, is_a
from cdmcf.data.frames import by_column, concept_names, id_columns, index_from, indexed, with_step

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "boolean", "decimal")


def unpack(data: Any, what: str) -> Unpacked | None:
    """A frame or a series of pandas, or of any library that Narwhals knows; or else None."""
    if isinstance(data, pd.Series):
        names = None if data.name is None else [str(data.name)]
        index = with_step(data.index)
        return Unpacked(_vector(data), lambda values: _on(data.index, values), names, index)
    if isinstance(data, pd.DataFrame):
        frame = indexed(data)
        names, sparse = concept_names(frame.columns.tolist()), bool(data.attrs.get("sparse"))
        values, repack = _cells(frame, what), partial(_like, data)
        return Unpacked(values, repack, names, frame.index, sparse=sparse, own_index=data.index)
    if is_a(data, "pyarrow", "RecordBatch"):
        data = nw.dependencies.get_pyarrow().table(data)
    other = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(other, nw.LazyFrame):
        raise ValueError(f"{what} is a lazy frame; collect it, or for files use refine_archive")
    if isinstance(other, nw.Series):
        return Unpacked(_vector(other.to_pandas()), names=[other.name] if other.name else None)
    if not isinstance(other, nw.DataFrame):
        return None
    ids = id_columns(pd.DataFrame(columns=other.columns))
    names = concept_names(name for name in other.columns if name not in ids)
    concepts = other.drop(ids)
    if names and set(concepts.schema.dtypes()) in ({nw.Float32()}, {nw.Float64()}):
        values = concepts.to_numpy()
    else:
        values = _cells(_in_pandas(concepts), what)

    def as_native(results: Matrix) -> Any:
        backend = other.implementation
        if results.ndim == 1:
            cells = results.tolist() if results.dtype.kind == "O" else results
            return nw.new_series("class", cells, backend=backend).to_native()
        columns = dict(zip(names, by_column(results).T, strict=True))
        columns = {name: other[name] if name in ids else columns[name] for name in other.columns}
        return nw.from_dict(columns, backend=backend).to_native()

    return Unpacked(values, as_native, names, index_from(_in_pandas(other[ids])) if ids else None)


def indexed_frame(data: Any) -> pd.DataFrame:
    """Scores in any container as a pandas frame, with what ids they have in its index."""
    if isinstance(data, pd.DataFrame):
        return indexed(data)
    found = containers.unpack(data, "scores")
    return pd.DataFrame(found.values, found.index, found.names, copy=False)


def to_pandas(data: Any) -> Any:
    """A frame of any library as that of pandas, column for column. Anything else stays."""
    if isinstance(data, pd.DataFrame | np.ndarray):
        return data
    other = nw.from_native(data, pass_through=True, eager_only=True)
    return _in_pandas(other) if isinstance(other, nw.DataFrame) else data


def in_library(result: Any, library: str, names: list[str]) -> Any:
    """A matrix or a frame as a frame of "pandas" or "polars". Batches stay as they are."""
    if isinstance(result, np.ndarray) and result.ndim == 2:
        result = pd.DataFrame(result, columns=names, copy=False)
    if isinstance(result, pd.DataFrame) and library != "pandas":
        ids = [name for name in result.index.names if name in ("video", "step", "start", "end")]
        result = result.rename(columns=str).reset_index(ids)
    frame = nw.from_native(result, pass_through=True, eager_only=True)
    if not isinstance(frame, nw.DataFrame):
        return result
    return frame.to_pandas() if library == "pandas" else frame.to_polars()


def _in_pandas(frame: Any) -> pd.DataFrame:
    """A column at a time, or else Arrow would restore an index from the notes of a table."""
    return pd.DataFrame({name: frame[name].to_pandas() for name in frame.columns}, copy=False)


def _vector(column: pd.Series) -> Matrix:
    """Numbers with NaN for what is missing, or else the objects themselves."""
    values = column.to_numpy()
    if values.dtype.kind == "O" and pd.api.types.infer_dtype(values) in _NUMBER_KINDS:
        return column.to_numpy(np.float64, na_value=np.nan)
    return values


def _cells(frame: pd.DataFrame, what: str) -> Matrix:
    """The concepts as numbers. A lone column of labels may hold the names of classes."""
    if what == "labels" and frame.shape[1] == 1:
        return _vector(frame.iloc[:, 0])[:, None]
    return _numbers(frame, what)


def _numbers(frame: pd.DataFrame, what: str) -> Matrix:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return frame.to_numpy()
    values = np.empty(frame.shape)
    for position, (name, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind in "cmM":  # these would convert without complaint
                raise TypeError(column.dtype)
            values[:, position] = column.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{what} column {name!r} is not numeric ({error}); drop it, or if it is an id, "
                "name it 'video' or 'step'"
            ) from None
    return values


def _on(index: pd.Index, values: Matrix) -> pd.DataFrame | pd.Series:
    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index)


def _like(source: pd.DataFrame, values: Matrix) -> pd.DataFrame | pd.Series:
    """`source` with other values for its concepts, or one value for each of its rows."""
    if values.ndim == 1:
        return _on(source.index, values)
    ids = id_columns(source)
    columns = source.columns.drop(ids) if ids else source.columns
    frame = pd.DataFrame(values, index=source.index, columns=columns, copy=False)
    for position, name in enumerate(source.columns if ids else []):
        if name in ids:
            frame.insert(position, name, source[name].array)
    # What joins labels to the scores holds for the result too. That it was sparse does not.
    frame.attrs = {key: value for key, value in source.attrs.items() if key != "sparse"}
    return frame
