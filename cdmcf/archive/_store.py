"""Parsed scores in Arrow files, from which any rows can be taken without reading the rest."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cdmcf._core.output import replacing
from cdmcf.io.parts import Cells

type Values = NDArray[Any] | Cells

_NO_KEYS = ("time", "concepts", "values")


def save(path: Path, rows: pd.DataFrame, values: Values) -> None:
    """Write the keys of some rows, and their matrix or their cells, which must be in row order."""
    table = pa.Table.from_pandas(rows, preserve_index=False)
    if isinstance(values, tuple):
        offsets = values[0].searchsorted(np.arange(len(rows) + 1))
        for name, cells in (("concepts", values[1]), ("values", values[2])):
            table = table.append_column(name, pa.LargeListArray.from_arrays(offsets, cells))
    else:
        matrix = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        table = table.append_column("values", matrix)
    with (
        replacing(path) as draft,
        draft.open("wb") as sink,
        pa.ipc.new_file(sink, table.schema) as file,
    ):
        file.write_table(table.combine_chunks())


def load_keys(path: Path, at: NDArray[np.intp]) -> pd.DataFrame:
    """Return the keys of the rows `at`."""
    return _keys(_mapped(path), at)


def load_times(path: Path, first: int, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return where some staged rows start and end, in seconds or steps. Nothing is copied."""
    table = _mapped(path)
    names = "time", "end" if "end" in table.column_names else "time"
    start, end = (table[name].chunk(0).slice(first, count).to_numpy(False) for name in names)
    return start, end


def load(path: Path, at: NDArray[np.intp] | None = None) -> tuple[pd.DataFrame, Values]:
    """Return the keys and the values of the rows `at`, or of all."""
    table = _mapped(path)
    if "concepts" not in table.column_names:
        matrix = table["values"].chunk(0).values.to_numpy().reshape(len(table), -1)
        return _keys(table, at), matrix if at is None else matrix.take(at, axis=0)
    at = np.arange(len(table)) if at is None else at
    concepts, values = (table[name].take(at).combine_chunks() for name in ("concepts", "values"))
    rows = values.value_parent_indices().to_numpy()
    return _keys(table, at), (rows, concepts.flatten().to_numpy(), values.flatten().to_numpy())


def _mapped(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as source:
        return pa.ipc.open_file(source).read_all()


def _keys(table: pa.Table, at: NDArray[np.intp] | None) -> pd.DataFrame:
    keys = table.select([name for name in table.column_names if name not in _NO_KEYS])
    return (keys if at is None else keys.take(at)).to_pandas()
