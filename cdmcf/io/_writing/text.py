"""Columns as delimited text, with every digit that a number needs and no formulas."""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cdmcf._core.arrays import Indices
from cdmcf.io._escape import escape_cell

_CELLS_A_PIECE = 1 << 18
# Spreadsheets in many countries split a CSV file at semicolons.
_NEEDS_QUOTES = {",": re.compile(r'[",;\t\r\n]'), "\t": re.compile(r'["\t\r\n]')}


def write_delimited(
    header: Sequence[str], columns: Sequence[pa.Array], sink: BinaryIO, separator: str
) -> None:
    cells, quoting = [], "none"
    for column in columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            encoded = column.dictionary_encode()
            texts = [escape_cell(text) for text in encoded.dictionary.to_pylist()]
            if any(_NEEDS_QUOTES[separator].search(text) for text in texts):
                quoting = "needed"
            column = pc.take(pa.array(texts, pa.large_string()), encoded.indices)
        cells.append(column)
    sink.write(header_line(header, separator).encode())
    options = pa.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    table, rows = pa.table(cells, names=list(header)), max(1024, _CELLS_A_PIECE // len(cells))
    if len(table) <= rows:
        pa.csv.write_csv(table, sink, options)
        return

    def as_text(first: int) -> pa.Buffer:
        text = pa.BufferOutputStream()
        pa.csv.write_csv(table.slice(first, rows), text, options)
        return text.getvalue()

    # pyarrow parses on every core, but formats on one. A round at a time bounds the memory.
    firsts, n_threads = range(0, len(table), rows), min(8, pa.cpu_count())
    with ThreadPoolExecutor(n_threads) as pool:
        for done in range(0, len(firsts), 2 * n_threads):
            sink.writelines(pool.map(as_text, firsts[done : done + 2 * n_threads]))


def write_frame(frame: pd.DataFrame, sink: BinaryIO, separator: str = ",") -> None:
    """Write the columns of a DataFrame with `write_delimited`."""
    columns = [arrow_column(column) for _, column in frame.items()]
    write_delimited([str(name) for name in frame.columns], columns, sink, separator)


def arrow_column(column: pd.Series | pd.Index) -> pa.Array:
    """Convert a column to numbers or text, in which what is missing is null."""
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column.to_numpy(), from_pandas=True)
    if isinstance(column.dtype, pd.StringDtype):
        return pa.table([column.array], ["text"])[0].combine_chunks().cast(pa.string())
    codes, values = pd.factorize(column)
    texts = pa.array([str(value) for value in values], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))


def quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES[separator].search(text) else text


def header_line(headings: Sequence[str], separator: str) -> str:
    return separator.join(quoted(escape_cell(name), separator) for name in headings) + "\n"


def delimited_files(columns: Mapping[str, Any], bounds: Indices, separator: str) -> Iterator[bytes]:
    """The rows between each two `bounds` under the header. All files are formatted at once."""
    cells = []
    for _, column in pd.DataFrame(columns).items():
        texts = arrow_column(column)
        if pa.types.is_string(texts.type):
            encoded = texts.dictionary_encode()
            safe = [quoted(escape_cell(text), separator) for text in encoded.dictionary.to_pylist()]
            texts = pa.array(safe, pa.string()).take(encoded.indices)
        cells.append(texts.cast(pa.large_string()).fill_null(""))
    lines = pc.binary_join_element_wise(*cells, pa.scalar(separator, pa.large_string()))
    return files_of_lines(header_line(list(columns), separator), lines, bounds)


def files_of_lines(header: str, lines: Any, bounds: Indices) -> Iterator[bytes]:
    """The lines between each two `bounds`, each with its line break, under the header."""
    files = pa.LargeListArray.from_arrays(bounds, pa.array(lines, pa.large_string()))
    texts = pc.binary_join(files, pa.scalar("\n", pa.large_string()))
    for text, count in zip(texts, np.diff(bounds), strict=True):
        yield b"".join((header.encode(), text.as_buffer(), b"\n" if count else b""))
