"""The one table reader: delimited text or Parquet as a Sheet."""

import csv
import math
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cdmcf.io._escape import MEDIA_SUFFIX
from cdmcf.io._header import (
    BLANK,
    Header,
    UnknownTable,
    find_header,
    first_lines,
    has_enough_lines,
)
from cdmcf.io._headings import (
    HEADINGS,
    HEADLESS,
    NUMBER_HEADINGS,
    TOTALS,
    Headless,
    plain,
)
from cdmcf.io._sheet import MISSING, Sheet

_BLOCK = 1 << 23  # bytes; also the longest line
_NOT_UTF8 = "is not UTF-8 text; save it as UTF-8"


def read_sheets(
    path: Path,
    named: Collection[str] = (),
    headless: Sequence[Headless] = HEADLESS,
    most_cells: int | None = None,
) -> Iterator[Sheet]:
    """Read a file whose header has a known heading or one of `named`, or that is `headless`.

    It gives one sheet or, with `most_cells`, a sheet for each slice of about that size.
    """
    known = HEADINGS | {plain(name) for name in named}
    # A pipe can be read only once.
    source = str(path) if path.is_file() else pa.py_buffer(path.read_bytes())
    try:
        with pa.input_stream(source) as stream:
            head = stream.read(4)
            if head == b"PAR1":
                yield from _read_parquet(path, source, known, most_cells)
                return
            is_cut, size = True, 1 << 16
            while is_cut and len(head) < _BLOCK and not has_enough_lines(head):
                head += (more := stream.read(size))
                is_cut, size = len(more) == size, 4 * size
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
        header = find_header(path, lines, known, headless)
        skip = sum(map(len, raw[: header.first_row]))
        # Between semicolons, 1.200 may be thousands; as text, it is checked against the rest.
        numbers = NUMBER_HEADINGS if header.separator != ";" else ()
        as_text = HEADINGS.difference(numbers) | {plain(name) for name in named}
        sample = lines[header.first_row :]
        for text, start, before in _slices(source, skip, most_cells and 8 * most_cells):
            own = replace(header, first_row=header.first_row + before)
            if header.separator == " ":
                yield _read_tidy(path, text, start, own, sample[0]) or _read_spaced(
                    path, text, start, own
                )
            else:
                sheet = _read_delimited(path, text, start, own, sample, as_text)
                yield replace(sheet, is_slice=before > 0)
                del sheet
    except UnicodeDecodeError:
        raise UnknownTable(f"{path} {_NOT_UTF8}") from None
    except (pa.ArrowException, csv.Error, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        reason = _NOT_UTF8 if "UTF8" in str(error) else f"cannot be read: {error}"
        raise ValueError(f"{path} {reason}".splitlines()[0]) from None


def _slices(source: Any, skip: int, size: int | None) -> Iterator[tuple[Any, int, int]]:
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
    from pyarrow.parquet import ParquetFile

    # With a buffer, a row group of any size is read page by page.
    with ParquetFile(source, buffer_size=1 << 16, pre_buffer=False) as file:
        n_rows, first = file.metadata.num_rows, 1
        ranges = [r for r in _range_indexes(file.schema_arrow, n_rows) if plain(r[0]) in known]
        count = math.ceil(n_rows * file.metadata.num_columns / (most_cells or math.inf))
        for rows in file.iter_batches(math.ceil(n_rows / count)) if count > 1 else [file.read()]:
            table, lines = pa.table(rows), np.arange(first, first + len(rows))
            sheet = Sheet(path, table.column_names, table.columns, lines, is_slice=first > 1)
            for name, start, step in ranges:
                sheet.headings.insert(0, name)
                sheet.columns.insert(0, pa.chunked_array([start + step * (lines - 1)]))
            yield sheet
            first += len(rows)


def _range_indexes(schema: pa.Schema, n_rows: int) -> Iterator[tuple[str, int, int]]:
    """The name, start and step of a RangeIndex, which pandas saves as a note and not a column."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index.get("name") not in schema.names:
            start, step = index["start"], index["step"]
            if len(range(start, index["stop"], step)) == n_rows:
                yield str(index["name"] or ""), start, step


def _read_delimited(
    path: Path, source: Any, skip: int, header: Header, sample: list[str], as_text: Collection[str]
) -> Sheet:
    sample = [line for line in sample if line.strip(BLANK)]
    if not sample:
        empty = [pa.chunked_array([], pa.string())] * len(header.headings)
        return Sheet(path, header.headings, empty, np.arange(0), header.separator, header.headless)
    first = next(csv.reader(sample, delimiter=header.separator))
    if header.headless and first[len(header.headings) :] == [""]:  # a trailing separator
        header.headings.append("")
    width = len(header.headings)
    is_number = [
        not header.headless
        and plain(heading) not in as_text
        and bool(re.fullmatch(r"[-+.\deE]*|nan|NA", cell))
        for heading, cell in zip(header.headings, first + [""] * width, strict=False)
    ]
    uneven = []

    def on_uneven(row: Any) -> str:
        if not row.text.strip(BLANK) or (header.headless and row.text.startswith("\\")):
            return "skip"
        uneven.append(row)
        return "error"

    # Audacity quotes nothing, so there a quote is part of a name.
    quoted = not header.headless or header.separator != "\t" or sample[0].startswith('"')
    parse = pa.csv.ParseOptions(
        delimiter=header.separator,
        quote_char='"' if quoted else False,
        newlines_in_values=any('"' in line for line in sample),
        ignore_empty_lines=False,  # so that rows keep their line numbers
        invalid_row_handler=on_uneven,
    )
    try:
        try:
            columns = _parse(source, skip, parse, is_number, threads=True)
        except pa.ArrowInvalid:  # as text, one line at a time, to find what is wrong and where
            uneven.clear()
            columns = _parse(source, skip, parse, [False] * width, threads=False)
    except pa.ArrowInvalid:
        if not uneven:
            raise
        raise ValueError(
            f"{path}, line {header.first_row + uneven[0].number}: {uneven[0].actual_columns} "
            f"fields where {width} are expected ({uneven[0].text[:60]!r}); correct or remove it"
        ) from None
    keep = _filled_rows(columns)
    if header.headless:  # Audacity puts a label's frequencies on a second line
        keep &= pc.not_equal(pc.utf8_trim_whitespace(columns[0]), "\\").to_numpy()
    if not keep.all():
        columns = [column.filter(keep) for column in columns]
    lines = header.first_row + 1 + np.flatnonzero(keep)
    sheet = Sheet(path, header.headings, columns, lines, header.separator, header.headless)
    if len(lines) > 1 and pa.types.is_string(columns[0].type):
        before, last = columns[0][-2:].to_pylist()
        if last != before and TOTALS.fullmatch(last.strip()):
            sheet.fail(lines == lines[-1], 0, "starts a row of totals; remove it")
    return sheet


def _read_tidy(path: Path, source: Any, skip: int, header: Header, first: str) -> Sheet | None:
    """Read spaced fields in one pass, if one space or one tab stands between all of them."""
    separator = "\t" if "\t" in first else " "
    parse = pa.csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False)
    is_number = [heading in ("score", "relevance") for heading in header.headings]
    try:
        columns = _parse(source, skip, parse, is_number, threads=True)
    except pa.ArrowInvalid:
        return None
    for number, cells in zip(is_number, columns, strict=True):
        if cells.null_count if number else not pc.min(pc.binary_length(cells)).as_py():
            return None
    lines = header.first_row + 1 + np.arange(len(columns[0]))
    return Sheet(path, header.headings, columns, lines, " ", headless=True)


def _read_spaced(path: Path, source: Any, skip: int, header: Header) -> Sheet:
    parse = pa.csv.ParseOptions(delimiter="\x1f", quote_char=False, ignore_empty_lines=False)
    text = pc.utf8_trim_whitespace(_parse(source, skip, parse, [False], threads=True)[0])
    keep = pc.binary_length(text).to_numpy() > 0
    lines = header.first_row + 1 + np.flatnonzero(keep)
    fields = pc.ascii_split_whitespace(text if keep.all() else text.filter(keep))
    counts, width = pc.list_value_length(fields).to_numpy(), len(header.headings)
    if len(uneven := np.flatnonzero(counts != width)):
        raise ValueError(
            f"{path}, line {lines[uneven[0]]}: {counts[uneven[0]]} fields where {width} are "
            "expected; correct or remove it"
        )
    cells = pc.list_flatten(fields)
    columns = [cells.take(np.arange(column, len(cells), width)) for column in range(width)]
    return Sheet(path, header.headings, columns, lines, " ", headless=True)


def _parse(source: Any, skip: int, parse: Any, is_number: list[bool], threads: bool) -> list[Any]:
    types = {str(i): pa.float64() if number else pa.string() for i, number in enumerate(is_number)}
    threads = (
        threads and (os.path.getsize(source) if isinstance(source, str) else source.size) > _BLOCK
    )
    read = pa.csv.ReadOptions(column_names=list(types), block_size=_BLOCK, use_threads=threads)
    convert = pa.csv.ConvertOptions(column_types=types, null_values=MISSING)
    with pa.input_stream(source) as stream:
        stream.read(skip)
        return pa.csv.read_csv(stream, read, parse, convert).columns


def _has_content(cells: Any) -> Any:
    if pa.types.is_string(cells.type):
        return (pc.binary_length(cells).to_numpy() > 0) & ~pc.utf8_is_space(cells).to_numpy()
    return cells.is_valid().to_numpy()


def _filled_rows(columns: list[Any]) -> Any:
    filled = np.zeros(len(columns[0]), dtype=bool)
    for column in columns:
        filled |= _has_content(column)
        if filled.all():
            break
    return filled
