"""The one table reader: delimited text or Parquet as a Sheet."""

import csv
import json
import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy from pyarrow.parquet import ParquetFile

from cdmcf.io._escape import MEDIA_SUFFIX
from cdmcf.io._headings import plain
from cdmcf.io._sheets.delimited import BLOCK, PathOrBytes, read_rows, refuse_totals
from cdmcf.io._sheets.header import (
    Expected,
    UnknownTable,
    find_header,
    first_lines,
    has_enough_lines,
)
from cdmcf.io._sheets.sheet import Sheet

ATTRS_KEY = b"PANDAS_ATTRS"  # where pandas too keeps a table's attrs in a Parquet file
_NOT_UTF8 = "is not UTF-8 text; save it as UTF-8"
_MOST_EXPANSION, _FREE_EXPANSION = 100, 1 << 27  # times the packed size, and bytes


def read_sheets(path: Path, expected: Expected, most_cells: int | None = None) -> Iterator[Sheet]:
    """Give one sheet or, with `most_cells`, a sheet for each slice of about that size."""
    # A pipe can be read only once.
    source = str(path) if path.is_file() else pa.py_buffer(path.read_bytes())
    try:
        with pa.input_stream(source) as stream:
            head = stream.read(4)
            if head == b"PAR1":
                yield from _read_parquet(path, source, expected.headings, most_cells)
                return
            is_cut, size = True, 1 << 16
            while is_cut and len(head) < BLOCK and not has_enough_lines(head):
                head += (more := stream.read(size))
                is_cut, size = len(more) == size, 4 * size
            if is_cut and isinstance(stream, pa.CompressedInputStream):
                _measure_expansion(path)
        if not is_cut:
            source = pa.py_buffer(head)
        if head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise UnknownTable(f"{path} is a workbook or an archive; save the table as CSV")
        if head.startswith(b"\x89CDMCF"):
            raise UnknownTable(f"{path} is a model; give it as --model")
        if MEDIA_SUFFIX.search(path.name):
            raise UnknownTable(f"{path} is no table; give its scores, or score it with cdmcf index")
        raw = first_lines(head, is_cut)
        lines = [line.decode("utf-8-sig") for line in raw]
        header = find_header(path, lines, expected)
        skip, sample = sum(map(len, raw[: header.first_row])), lines[header.first_row :]
        for text, start, before in _slices(source, skip, most_cells and 8 * most_cells):
            own = replace(header, first_row=header.first_row + before)
            sheet = read_rows(path, text, start, own, sample, expected.headings)
            sheet.is_slice = before > 0
            refuse_totals(sheet)
            yield sheet
            del sheet
    except UnicodeDecodeError:
        raise UnknownTable(f"{path} {_NOT_UTF8}") from None
    except OverflowError as error:
        raise ValueError(f"{path} {error}") from None
    except (pa.ArrowException, csv.Error, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        reason = _NOT_UTF8 if "UTF8" in str(error) else f"cannot be read: {error}"
        raise ValueError(f"{path} {reason}".splitlines()[0]) from None


def check_expansion(packed: int, unpacked: int) -> None:
    """Refuse a small file that would fill the memory or the disk."""
    if unpacked > max(_FREE_EXPANSION, _MOST_EXPANSION * packed):
        raise OverflowError(
            f"expands past the limit of {_FREE_EXPANSION >> 20} MB and {_MOST_EXPANSION} times its "
            "size; if it is meant to, unpack it first"
        )


def _measure_expansion(path: Path) -> None:
    """Unpack a file, keeping nothing. The size that gzip notes wraps around at 4 GB."""
    with pa.OSFile(str(path)) as packed:
        stream, unpacked = pa.CompressedInputStream(packed, pa.Codec.detect(path).name), 0
        while size := stream.read_buffer(BLOCK).size:
            check_expansion(packed.tell(), unpacked := unpacked + size)


def _slices(
    source: PathOrBytes, skip: int, size: int | None
) -> Iterator[tuple[PathOrBytes, int, int]]:
    """Cut text into whole rows. Each slice has the bytes to skip, and the lines before it."""
    if size is None or (not isinstance(source, str) and source.size < size):
        yield source, skip, 0
        return
    with pa.input_stream(source) as stream:
        stream.read(skip)
        text, before = stream.read(size), 0
        while len(more := stream.read(size)) == size:  # a short rest joins the last slice
            cut = text.rfind(b"\n") + 1
            if cut and (b'"' not in text or text.count(b'"', 0, cut) % 2 == 0):
                yield pa.py_buffer(text)[:cut], 0, before
                before += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
                text = text[cut:]
            text += more
    yield pa.py_buffer(text + more), 0, before


def _read_parquet(
    path: Path, source: Any, known: Collection[str], most_cells: int | None
) -> Iterator[Sheet]:
    # With a buffer, a row group of any size is read page by page.
    with ParquetFile(source, buffer_size=1 << 16, pre_buffer=False) as file:
        n_rows, first = file.metadata.num_rows, 1
        ranges = [r for r in _range_indexes(file.schema_arrow, n_rows) if plain(r[0]) in known]
        attrs = _saved_attrs((file.metadata.metadata or {}).get(ATTRS_KEY, b"{}"))
        count = math.ceil(n_rows * file.metadata.num_columns / (most_cells or math.inf))
        for rows in file.iter_batches(math.ceil(n_rows / count)) if count > 1 else [file.read()]:
            table, lines = pa.table(rows), np.arange(first, first + len(rows))
            sheet = Sheet([path], table.column_names, table.columns, lines, is_slice=first > 1)
            sheet.attrs = attrs
            for name, start, step in ranges:
                sheet.headings.insert(0, name)
                sheet.columns.insert(0, pa.chunked_array([start + step * (lines - 1)]))
            yield sheet
            first += len(rows)


def _saved_attrs(text: bytes) -> dict[str, Any]:
    """Those of a DataFrame's attrs that are ours. Users may keep anything else there."""
    try:
        attrs = json.loads(text)
        species = {
            name: list(map(str, (a, b, c)))
            for name, (a, b, c) in attrs.get("species_names", {}).items()
        }
    except ValueError, TypeError, AttributeError:
        return {}
    return {"sparse": attrs.get("sparse") is True, "species_names": species}


def _range_indexes(schema: pa.Schema, n_rows: int) -> Iterator[tuple[str, int, int]]:
    """The name, start and step of a RangeIndex, which pandas saves as a note and not a column."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index.get("name") not in schema.names:
            start, step = index["start"], index["step"]
            if len(range(start, index["stop"], step)) == n_rows:
                yield str(index["name"] or ""), start, step
